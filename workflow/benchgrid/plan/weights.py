"""Putting a hash of each torch model's weights into the keys of its tasks.

A model may take them from anywhere, and may read them in compiled code, so only making the model
shows whether they changed. That needs its packages, so it is made in an entrant's environment.
"""

from __future__ import annotations

import dataclasses
import logging
import os
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from benchgrid import launch
from benchgrid.cleanup.scratch import temporary_folder
from benchgrid.cleanup.tether import tethered
from benchgrid.environments.interpreter import entering
from benchgrid.model.contests import Task
from benchgrid.model.files import digest, read_json, write_json
from benchgrid.plan.installations import Installation, Site
from benchgrid.plan.plan import Environment, Plan

Installations = Mapping[str, Mapping[str, Installation]]
_log = logging.getLogger(__name__)


def with_weights_in_keys(
    plan: Plan, site: Site, installations: Installations, more_will_be_built: bool = False
) -> Plan:
    """The plan, with those keys completed that `awaiting_weights` lists.

    A task stays listed if no environment could make its model, but one that is yet to be built may.
    """
    waiting, tasks = list(plan.awaiting_weights), list(plan.tasks)
    hosts = list(_hosts(plan, installations))
    hashes: dict[int, str] = {}
    for environment, found in hosts:
        if waiting and not (found.failure or found.unbuilt):
            made = _hash_in(environment, found, [tasks[place] for place in waiting], plan, site)
            hashes.update({place: one for place, one in zip(waiting, made) if one})
            waiting = [place for place in waiting if place not in hashes]
    if not (more_will_be_built and any(found.unbuilt for _, found in hosts)):
        if any(not found.failure for _, found in hosts):
            for name in dict.fromkeys(tasks[place].case.workload for place in waiting):
                _log.warning("%s's weights could not be read here, so it is measured afresh.", name)
            hashes.update(dict.fromkeys(waiting, os.urandom(8).hex()))
        waiting = []
    for place, weights in hashes.items():
        tasks[place] = dataclasses.replace(tasks[place], key=digest(tasks[place].key, weights))
    return dataclasses.replace(plan, tasks=tasks, awaiting_weights=waiting)


def _hosts(plan: Plan, installations: Installations) -> Iterator[tuple[Environment, Installation]]:
    for environment in plan.environments:
        if environment.backend.runs_torch_models:
            yield from ((environment, one) for one in installations[environment.name].values())


def _hash_in(
    environment: Environment, found: Installation, tasks: Sequence[Task], plan: Plan, site: Site
) -> list[str | None]:
    """A hash for each task, or None where its model could not be made."""
    python = os.path.join(found.folder, "bin", "python") if found.folder else site.python
    merged = {
        **os.environ,
        **(entering(Path(found.folder)) if found.folder else {}),
        **environment.variables,
        **found.variables,
    }
    variables = {k: v.replace("{threads}", "1") for k, v in merged.items() if v is not None}
    # As long as a reference may take, since a model may first have to be downloaded.
    limits = {"timeout_s": max(10 * plan.rules.timeout_s, 60), "bytes": plan.rules.memory_bytes}
    hashes: list[str | None] = []
    while left := tasks[len(hashes) :]:
        with temporary_folder("weights") as folder:
            order, answer = folder / "order.json", folder / "answer.json"
            write_json(order, {**limits, "cases": [[one.source, vars(one.case)] for one in left]})
            command = [python, launch.__file__, "benchgrid.worker.weights", str(order), str(answer)]
            with tethered(command, env=variables) as process:
                process.wait()
            made = read_json(answer)
        if made is None:  # PyTorch did not load
            return hashes + [None] * len(left)
        # A model that ends the process costs only its own case.
        hashes += [*made, None][: len(left)]
    return hashes
