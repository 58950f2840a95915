"""For how long things were out of order, since a controller's back-off grows with that."""

import math
from collections.abc import Iterator

from harness.history.invariant_types import Timeline
from harness.kube import kueue
from harness.kube.conditions import is_true

# These only make things late, so nothing fails and backs off.
_DELAYS = ("injected", "released", "hold", "hang", "delay", "conflict")
_BREAKS = ("cut:", "refuse:", "reset:", "hang:", "answer:")


def outages(timeline: Timeline) -> Iterator[tuple[str, float, float]]:
    """Each time that the manager had no use of a worker, with its start and end. One that goes on ends at infinity."""
    since: dict[str, float] = {}
    for change, life in timeline.lineage.changes:
        if life.is_a(kueue.MULTIKUEUE_CLUSTER.kind) and life.cluster == timeline.manager:
            if not is_true(change.object, "Active") and is_true(change.previous, "Active"):
                since[life.slot.name] = change.time
            elif is_true(change.object, "Active") and life.slot.name in since:
                yield life.slot.name, since.pop(life.slot.name), change.time
    yield from ((worker, start, math.inf) for worker, start in since.items())


def cuts(timeline: Timeline) -> Iterator[tuple[str, float, float]]:
    """As `outages`, for a dispatcher of the user's own, which has no standard way to say that it has lost a worker."""
    for note in timeline.notes:
        if note.topic == "fault" and note.cluster in timeline.workers and note.text.startswith(_BREAKS):
            yield note.cluster, note.time, math.inf


def end_of_back_offs(timeline: Timeline) -> float:
    """When every retry is due. A back-off that doubles is at most as long as the trouble, and jitter doubles it."""
    spans: dict[tuple[str, str], list[float]] = {}
    for note in timeline.notes:
        if note.topic in ("fault", "controller") and not note.text.startswith(_DELAYS):
            spans.setdefault((note.client, note.cluster), []).append(note.time)
    ends = [times[-1] + 2 * (times[-1] - times[0]) for times in spans.values()]
    ends += [2 * end - start for _, start, end in outages(timeline) if end < math.inf]
    return max(ends, default=0)
