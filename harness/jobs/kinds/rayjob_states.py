"""KubeRay v1.6.2's RayJob states, and which may follow which."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType

from harness.kube.objects import Obj, dig


class State(StrEnum):
    """`status.jobDeploymentStatus`."""

    NEW = ""
    INITIALIZING = "Initializing"
    WAITING = "Waiting"
    RUNNING = "Running"
    SUSPENDING = "Suspending"
    SUSPENDED = "Suspended"
    RETRYING = "Retrying"
    COMPLETE = "Complete"
    FAILED = "Failed"
    VALIDATION_FAILED = "ValidationFailed"


_GIVING_UP = (State.FAILED, State.RETRYING)
_SUCCESSORS = (
    (State.NEW, (State.INITIALIZING,)),
    (State.INITIALIZING, (State.SUSPENDING, State.WAITING, State.RUNNING, *_GIVING_UP)),
    (State.WAITING, (State.RUNNING, *_GIVING_UP)),
    (State.RUNNING, (State.SUSPENDING, State.COMPLETE, *_GIVING_UP)),
    (State.SUSPENDING, (State.SUSPENDED,)),
    (State.SUSPENDED, (State.NEW,)),
    (State.RETRYING, (State.NEW,)),
    (State.COMPLETE, ()),
    (State.FAILED, ()),
)
TRANSITIONS: Mapping[str, frozenset[State]] = MappingProxyType(
    {state: frozenset((*successors, State.VALIDATION_FAILED)) for state, successors in _SUCCESSORS}
)
"""KubeRay validates a job in every state, even once it has finished. Nothing follows `ValidationFailed`."""


def state_of(job: Obj | None) -> str:
    return str(dig(job, "status.jobDeploymentStatus", ""))


def is_legal(before: str, after: str) -> bool:
    return before == after or after in TRANSITIONS.get(before, ())
