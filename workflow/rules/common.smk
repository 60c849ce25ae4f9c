def finished_jobs(wildcards):
    jobs = checkpoints.schedule_jobs.get(attempt=wildcards.attempt).output
    return [*jobs, *invocation.markers(wildcards.attempt)]


def requested(resource, of_job):
    """A job that the scheduler killed asks for more when it is tried again."""

    def amount(wildcards, attempt):
        job = of_job(wildcards)
        return min(job[resource] * attempt**2, job.get(f"most_{resource}", float("inf")))

    return amount


def print_winners():
    winners = WORK / "winners.txt"
    if winners.exists():
        print(f"\n{winners.read_text(encoding='utf-8')}")
        print(f"\nReport: {(REPORTS / 'index.html').resolve()}")
