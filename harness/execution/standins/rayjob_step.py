"""What one step of the RayJob state machine is given, and what it answers."""

from dataclasses import dataclass, field
from enum import Enum, auto

from harness.execution.outcomes import Ending
from harness.kube.objects import Obj, dig, seconds_of


class Action(Enum):
    CREATE_CLUSTER = auto()
    CREATE_SUBMITTER = auto()
    POINT_SERVICE = auto()
    DELETE_WORKERS = auto()
    DELETE_CLUSTER = auto()
    DELETE_SUBMITTER = auto()
    DELETE_SELF = auto()


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Everything outside the RayJob that one step may depend on."""

    now: float
    suffix: str
    """Makes the names of a new attempt unique."""
    cluster: Obj | None = None
    submitter: Obj | None = None
    ending: Ending | None = None
    submission_stalled: bool = False
    teardown_stalled: bool = False


@dataclass
class Step:
    """The actions come first; if one fails, the status is not written."""

    job: Obj
    facts: Facts
    status: Obj
    actions: list[Action] = field(default_factory=list)
    again_after: float | None = None

    def spec(self, name: str, default: object = None) -> object:
        return dig(self.job, f"spec.{name}", default)

    def has_passed(self, seconds: float, since: str | None) -> bool:
        """If that time has yet to come, the step asks to be run again by then."""
        if not since:
            return False
        if (remaining := seconds_of(since) + seconds - self.facts.now) > 0:
            self.again_after = min(remaining, self.again_after or remaining)
        return remaining <= 0
