"""What runs a fleet's jobs, and what a test can tell it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.errors import InputError
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube.objects import Obj

Stall = Literal["startup", "submission", "teardown"]
_NO_OPERATORS = "no stand-in operator runs; take `operators: false` out of the topology"


class Result(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    STOPPED = auto()
    SUBMISSION_FAILED = auto()


@dataclass(frozen=True)
class Ending:
    result: Result
    message: str


class Execution:
    """One for each fleet. This base runs nothing, for `operators: false`. A `job` is the copy on its worker."""

    def controllers(self, env: ClusterEnv, kinds: Kinds) -> list[ControllerSpec]:
        return []

    def end(self, kind: JobKind, job: Obj, ending: Ending) -> None:
        raise InputError(f"ending a {kind.name}", _NO_OPERATORS)

    def is_ending(self, kind: JobKind, job: Obj) -> bool:
        """Whether this attempt at the job has been told to end, though its status may not show it yet."""
        return False

    def stall(self, step: Stall) -> AbstractContextManager[None]:
        raise InputError("fleet.stall", _NO_OPERATORS)
