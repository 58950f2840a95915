"""What the picture of a run is drawn from: each object's states, and the faults, by the rows at which they begin."""

import re
from collections.abc import Iterator, Sequence

from harness.bundles.page.cast import Cast
from harness.bundles.page.rows import row_of
from harness.bundles.page.states import state_of
from harness.history.changes import Change
from harness.history.lineage import Life
from harness.history.ordering import Event
from harness.kube.objects import Obj
from harness.links.records import TEST_CLIENT, Note

_LASTING = ("cut", "refuse", "hang", "hold", "delay", "killed")
_ENDING = ("healed", "released", "restarted")
_ROUTINE_KINDS = ("Event", "Lease")


def lives_of(cast: Cast, rows: Sequence[Event], began: float, message: str) -> list[Obj]:
    """Each has its `bars`, as a row, a state and a tone. Its `head` and its `original` are places in this list."""
    numbers = {life: number for number, life in enumerate(cast.lives)}
    bars: dict[Life, list[tuple[int, str, str]]] = {life: [] for life in cast.lives}
    for index, row in enumerate(rows):
        if isinstance(row, Change) and (life := cast.subject_of(row)):
            state = ("deleted", "") if row.deleted else state_of(life, row.object)
            if not bars[life] or bars[life][-1][1:] != state:
                bars[life].append((index, *state))
    # Those that "Last seen" lists are all of them.
    named = {*re.findall(r"[\w./-]*\w", message.partition("\nLast seen:")[0])}
    return [
        {
            "cluster": life.cluster,
            "kind": life.slot.kind,
            "name": str(life.first.key).partition(" ")[2],
            "head": numbers[cast.head_of(life)],
            "original": numbers[life.original or life],
            "part": _part(life, bars[life], began),
            "isNamed": str(life.first.key).partition(" ")[2] in named,
            "bars": bars[life],
        }
        for life in cast.lives
    ]


def _part(life: Life, bars: list[tuple[int, str, str]], began: float) -> str:
    """A `link` is a connection or a queue that was inactive for a time. The `set` is what the test was given."""
    if life.slot.kind in _ROUTINE_KINDS:
        return "set"
    if life.is_workload or life.is_job:
        return "workload" if life.is_workload else "job"
    if life.first.time >= began:
        return "child" if life.parent else "object"
    states = [state for _, state, _ in bars]
    return "link" if "active" in states and "inactive" in states[states.index("active") :] else "set"


def edits_of(rows: Sequence[Event], began: float, ended: float) -> Iterator[Obj]:
    """What the test changed or deleted. Much of that, such as a queue, has no bar that would show it."""
    for index, row in enumerate(rows):
        if isinstance(row, Change) and row.writer == TEST_CLIENT and row.previous and began <= row.time <= ended:
            change = row_of(row)
            yield {"cluster": row.cluster, "from": index, "text": f"{change['title']} {change['news']}".strip()}


def bands_of(rows: Sequence[Event]) -> Iterator[Obj]:
    """A fault lasts from its hit to the note that ends it, and a kill until the restart."""
    open_bands: dict[tuple[str, str], list[Obj]] = {}
    for index, row in enumerate(rows):
        if not isinstance(row, Note) or row.topic not in ("fault", "controller") or not row.cluster:
            continue
        action, _, target = row.text.partition(": ")
        if row.topic == "controller":
            target, _, action = row.text.partition(" ")
        if action in _ENDING:
            for band in open_bands.pop((row.cluster, target), []):
                band["to"] = index
        else:
            lasts = action.startswith(_LASTING)
            band = {"cluster": row.cluster, "text": row.text, "from": index, "to": len(rows) - 1 if lasts else index}
            open_bands.setdefault((row.cluster, target), []).extend([band] * lasts)
            yield band
