"""Which of a test's many events tell its story."""

from collections.abc import Sequence

from harness.history.changes import Change, summary
from harness.history.ordering import Event
from harness.kube.conditions import is_true
from harness.links.records import TEST_CLIENT, Note

_ROUTINE_KINDS = ("Event", "Lease")
_QUEUES = ("ClusterQueue", "LocalQueue")
_SHOWN = 12
_WIDEST = 200


def is_key(event: Event) -> bool:
    """Notes, and changes other than the bookkeeping that follows every step of a job."""
    if not isinstance(event, Change):
        return isinstance(event, Note)
    obj, previous = event.object, event.previous
    if obj["kind"] in _ROUTINE_KINDS:
        return False
    if event.type != "MODIFIED" or previous is None or event.writer == TEST_CLIENT:
        return True
    if obj["kind"] in _QUEUES:
        return is_true(obj, "Active") != is_true(previous, "Active")
    # An object of which the summary knows nothing is the user's own, and any change to it may matter.
    return not summary(obj) or summary(obj) != summary(previous)


def last_events(events: Sequence[Event], began: float | None) -> list[str]:
    """For the terminal. Faults are shown however long ago they were."""
    key = [each for each in events if each.time >= (began or 0) and is_key(each)]
    faults = [each for each in key[:-_SHOWN] if isinstance(each, Note) and each.topic == "fault"]
    lines = [f"{each.time:8.3f} s  {str(each).splitlines()[0]}"[:_WIDEST] for each in faults[-4:] + key[-_SHOWN:]]
    if key[:-_SHOWN]:
        lines.insert(len(lines) - _SHOWN, f"{'...':>8}")
    return lines
