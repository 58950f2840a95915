"""What went wrong in a run, in words that are the same whichever job and worker it befell."""

import re
from collections.abc import Sequence
from typing import NamedTuple, get_args

from harness.bundles.formats import Failure
from harness.explore.scenarios.scenario import JobName

_BROKEN = re.compile(r"\b(?:invariant|promise) \w+ is broken: .*")
_CRASHED = re.compile(
    r"^(\S+@\S+ (?:reported trouble:|raised \w+))(?:\n.*?((?:panic|fatal error|DATA RACE).{0,200}))?", re.M
)
_JOB = re.compile(rf"[\w-]*?({'|'.join(get_args(JobName))})[\w-]*")
_VARYING = re.compile(r"\b[0-9a-f-]{8,}\b|0x[0-9a-f]+|\d+(\.\d+)?")


class Symptom(NamedTuple):
    gist: str
    text: str
    job: str


def symptoms_of(failure: Failure, workers: Sequence[str]) -> dict[str, Symptom]:
    """By gist."""
    lines = [
        *(" ".join(filter(None, each)) for each in _CRASHED.findall(failure.message)),
        *_BROKEN.findall(failure.message),
    ]
    found: dict[str, Symptom] = {}
    for line in lines or [failure.headline]:
        gist = re.sub(rf"\b({'|'.join(map(re.escape, workers))})(?![\w-])", "WORKER", line.partition(": {")[0])
        gist = re.sub(r"\b(?!Workload)[A-Z]\w+ [\w-]+/JOB", "JOB", _JOB.sub("JOB", gist))
        gist = _VARYING.sub("#", re.sub(r"\bWorkload [\w-]+/JOB", "WORKLOAD", gist))[:300]
        job = _JOB.search(line)
        found.setdefault(gist, Symptom(gist, line, job[1] if job else ""))
    return found
