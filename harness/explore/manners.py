"""The ways in which a recorded order can be followed. A replay tries the next when one is not enough."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Manner:
    words: str
    is_paced: bool = False
    """Each step waits as long as it did in the record, so that it meets a controller's timers as it did there."""
    only_writes: bool = False
    """Controllers read and watch freely. That leaves fewer steps at which a run can go astray."""
    only_the_end: bool = False
    """All runs freely until the test's last deed, after which most races are decided."""
    is_free: bool = False
    """No order is enforced, but a worker that lost a job in the record is slow to take it."""


EXACT = Manner("in the recorded order")
MANNERS = (
    EXACT,
    Manner("from the test's last deed on, at the recorded pace", only_the_end=True, is_paced=True),
    Manner("with only the writes in order, at the recorded pace", only_writes=True, is_paced=True),
    Manner("freely, with each job on the recorded worker", is_free=True),
    Manner("with only the writes in order, from the test's last deed on", only_writes=True, only_the_end=True),
)
