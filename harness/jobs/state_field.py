"""The shape of kinds whose status is one state's name, in place of conditions."""

from typing import ClassVar, NamedTuple

from harness.jobs.kind import JobKind, Outcome, Phase
from harness.kube.objects import Obj, dig, ensure


class States(NamedTuple):
    """What the operator calls each `Phase`."""

    suspended: str
    starting: str
    running: str
    succeeded: str
    failed: str
    other_failures: tuple[str, ...] = ()


class StateFieldKind(JobKind):
    states: ClassVar[States]
    state_path: ClassVar[str] = "status.phase"
    message_path: ClassVar[str] = "status.message"

    def state(self, job: Obj) -> str:
        return str(dig(job, self.state_path, ""))

    def is_active(self, job: Obj) -> bool:
        return self.state(job) not in ("", self.states.suspended) and self.outcome(job) is None

    def is_running(self, job: Obj) -> bool:
        return self.state(job) == self.states.running

    def outcome(self, job: Obj) -> Outcome | None:
        if self.state(job) not in (self.states.succeeded, self.states.failed, *self.states.other_failures):
            return None
        return Outcome(self.state(job) == self.states.succeeded, dig(job, self.message_path, ""))

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        _put(job, self.state_path, getattr(self.states, phase))
        if phase is Phase.FAILED:
            _put(job, self.message_path, message)


def _put(job: Obj, path: str, value: str) -> None:
    holder, _, field = path.rpartition(".")
    ensure(job, holder)[field] = value
