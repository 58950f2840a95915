"""A bundle in words: its key events, the last of them for the terminal, and its faults."""

from collections.abc import Sequence

from harness.bundles.bundle import EXPLANATION
from harness.bundles.python_logs import LOG
from harness.bundles.sources import FUNCTION, LINE, RAISED
from harness.bundles.traffic_points import EVENT, Point
from harness.history.changes import Change, summary
from harness.history.ordering import Event
from harness.kube.conditions import is_true
from harness.links.faults import Fault, State
from harness.links.records import TEST_CLIENT, Note

_FOR_THE_PAGE = (FUNCTION, LINE, RAISED, EXPLANATION, LOG)
_ROUTINE_KINDS = ("Event", "Lease")
_QUEUES = ("ClusterQueue", "LocalQueue")
_SHOWN = 12
_WIDEST = 200
_SENTENCES = (
    ("hold", "{what} is held back {until}"),
    ("hold-response", "the answer to {what} is held back {until}"),
    ("hold-events", "{what} is held back {until}{then}"),
    ("conflict", "someone else writes the object just before {what}"),
    ("answer", "{what} is answered with {code}"),
    ("drop-response", "{what} takes effect, but its answer is lost"),
    ("crash", "{what} takes effect, and the controller crashes and restarts before it hears so"),
)
_ENDINGS = (("end-watch", ", and then the watch ends"), ("expire-watch", ", and then the watch expires (410)"))


def is_key(event: Event) -> bool:
    """Notes, and changes other than the bookkeeping that follows every step of a job."""
    if not isinstance(event, Change):
        return isinstance(event, Note) and event.topic not in _FOR_THE_PAGE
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


def describe_fault(fault: Fault) -> str:
    """A fault of a shape that no hunt makes is given as it was written."""
    sentence = dict(_SENTENCES).get(fault.action)
    is_hold = fault.action.startswith("hold")
    if not sentence or fault.times != 1 or fault.after or not fault.restart or (is_hold and not fault.quiet):
        return str(fault)
    verb = EVENT if fault.action == "hold-events" else fault.verb.replace("*", "request")
    subresource, name = ("" if each == "*" else each for each in (fault.subresource, fault.name))
    point = Point(fault.client, fault.cluster, verb, fault.resource, subresource, name)
    return sentence.format(
        what=f"the {_ordinal(fault.occurrence)} {point}",
        until=f"until {_state(fault.until)}" if fault.until else "until all else is quiet",
        then=dict(_ENDINGS).get(fault.then, ""),
        code=fault.code,
    )


def _state(state: State) -> str:
    fields = [f"has {path}={value}" for path, value in state.fields.items()]
    facts = ["is deleted"] if state.deleted else [f"is {state.condition}"] if state.condition else []
    return f"{state.kind} {state.name} on {state.cluster} {' and '.join([*facts, *fields]) or 'exists'}"


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"
