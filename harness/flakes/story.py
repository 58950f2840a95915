"""A plan's faults in words."""

from harness.flakes.points import EVENT, Point
from harness.links.faults import Fault, State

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


def tell(fault: Fault) -> str:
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
