"""The shape of kinds whose status is one state's name, in place of conditions."""

from typing import ClassVar, NamedTuple

from harness.jobs.kind import JobKind, Outcome, Phase
from harness.kube.objects import Obj, dig, ensure


class States(NamedTuple):
    """What an operator calls each `Phase`, for `StateFieldKind.states`."""

    suspended: str
    """The state of a job that is told not to run, and has no pods."""
    starting: str
    """The state of a job whose pods are not ready yet."""
    running: str
    """The state of a job that is at work."""
    succeeded: str
    """The state of a job that has ended well."""
    failed: str
    """The state that the stand-in operator gives to a job that the test fails."""
    other_failures: tuple[str, ...] = ()
    """More states that are read as failure. The stand-in operator never writes them."""


class StateFieldKind(JobKind):
    """A base for kinds whose status is the name of one state, in place of conditions.

    A subclass sets `resource`, `operator` and `states`, and defines `components` and `example`.
    """

    states: ClassVar[States]
    """The operator's names for the phases, as `States`."""
    state_path: ClassVar[str] = "status.phase"
    """The dotted path of the field that holds the state."""
    message_path: ClassVar[str] = "status.message"
    """The dotted path of the field that explains a failure."""

    def state(self, job: Obj) -> str:
        """Return the text at `state_path`, which is empty until the operator has written one."""
        return str(dig(job, self.state_path, ""))

    def is_active(self, job: Obj) -> bool:
        """Return whether the job has a state, and is neither suspended nor finished."""
        return self.state(job) not in ("", self.states.suspended) and self.outcome(job) is None

    def is_running(self, job: Obj) -> bool:
        """Return whether the state is `states.running`."""
        return self.state(job) == self.states.running

    def outcome(self, job: Obj) -> Outcome | None:
        """Return an `Outcome` once the state is one of success or failure, and None before."""
        if self.state(job) not in (self.states.succeeded, self.states.failed, *self.states.other_failures):
            return None
        return Outcome(self.state(job) == self.states.succeeded, dig(job, self.message_path, ""))

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        """Write the phase's state and, for a failure, the message."""
        _put(job, self.state_path, getattr(self.states, phase))
        if phase is Phase.FAILED:
            _put(job, self.message_path, message)


def _put(job: Obj, path: str, value: str) -> None:
    holder, _, field = path.rpartition(".")
    ensure(job, holder)[field] = value
