"""Which statuses a job may show."""

from collections.abc import Iterator
from typing import Any

from harness.history.changes import Change
from harness.history.invariant import Timeline, Violation
from harness.history.invariants.reading import source_of_copy
from harness.jobs.rayjob import RAYJOB
from harness.jobs.rayjob_states import is_legal, state_of
from harness.kube import kueue
from harness.kube.objects import Key, Obj, dig
from harness.links.records import TEST_CLIENT


def mirrors_only_real_statuses(timeline: Timeline) -> Iterator[Violation]:
    on_workers: dict[Key, list[tuple[Obj, Change]]] = {}
    for change in timeline.changes:
        kind = timeline.job_kind(change.object)
        if kind is None or change.deleted:
            continue
        status = _essence(change.object)
        if source_of_copy(timeline, change):
            on_workers.setdefault(change.key, []).append((status, change))
        elif change.cluster == timeline.manager and kind.managed_by(change.object) == kueue.MULTIKUEUE:
            real = on_workers.get(change.key, [])
            is_new = status and status != _essence(change.previous) and change.writer != TEST_CLIENT
            if is_new and all(status != each for each, _ in real):
                message = f"the manager showed a status for {change.key} that no worker had: {status}"
                yield Violation(message, [*(each for _, each in real[-2:]), change])


def legal_rayjob_transitions(timeline: Timeline) -> Iterator[Violation]:
    """On workers only, since mirroring may skip states."""
    for change, before in _with_predecessors(timeline):
        if change.key.kind == RAYJOB.kind and change.cluster != timeline.manager and change.writer != TEST_CLIENT:
            old, new = state_of(change.previous), state_of(change.object)
            if not change.deleted and not is_legal(old, new):
                message = f"{change.key} went from {old or 'New'} to {new or 'New'} on {change.cluster}"
                yield Violation(message, [before, change] if before else [change])


def _with_predecessors(timeline: Timeline) -> Iterator[tuple[Change, Change | None]]:
    last: dict[object, Change] = {}
    for change in timeline.changes:
        yield change, last.get(change.slot)
        last[change.slot] = change


def _essence(job: Obj | None) -> Obj:
    """A status without what the manager may add or clear by itself, in order to suspend its own Job."""
    status = {**dig(job, "status", {}), "startTime": None}
    status["conditions"] = [each for each in dig(status, "conditions", []) if each.get("type") != "Suspended"]
    pruned: Obj = _without_zeroes(status)
    return pruned


def _without_zeroes(value: Any) -> Any:
    """Passing through Go's types adds some empty fields and drops others."""
    if isinstance(value, dict):
        fields = {name: _without_zeroes(each) for name, each in value.items()}
        return {name: each for name, each in fields.items() if each and each != "0"}
    return [_without_zeroes(each) for each in value] if isinstance(value, list) else value
