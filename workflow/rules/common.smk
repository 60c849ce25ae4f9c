def finished_jobs(wildcards):
    attempt = invocation.attempt.name
    jobs = checkpoints.schedule_jobs.get(attempt=attempt).output
    return [*jobs, *invocation.markers(attempt)]


def requested(resource, of_job):
    """A job that the scheduler killed asks for more when it is tried again."""
    return lambda wildcards, attempt: of_job(wildcards)[resource] * (
        attempt if resource == "runtime" else 1
    )


def print_winners():
    winners = WORK / "winners.txt"
    if winners.exists():
        print(f"\n{winners.read_text(encoding='utf-8')}")
        print(f"\nReport: {(REPORTS / 'index.html').resolve()}")
