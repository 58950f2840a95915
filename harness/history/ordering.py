"""Merging several clusters' changes, and all traffic, into one order that respects cause and effect."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.history.changes import Change
from harness.kube.objects import is_terminating, name_of, namespace_of
from harness.links.records import Delivery, Note, Request

Event = Change | Request | Delivery | Note


def in_causal_order(recorded: Iterable[Event], unanswered: Sequence[Request] = ()) -> list[Event]:
    """The events in order, with each change dated by, and credited to, the request that made it.

    Each cluster's changes reach the recorder with a lag of their own, so an effect can be heard of before its
    cause. But a write is always sent after whatever caused it was committed, and before it commits itself.
    A change can also be heard of before the answer to its write, which is then among the `unanswered`.
    """
    events = list(recorded)
    writes = sorted(
        (each for each in events if isinstance(each, Request) and each.is_write and 0 < each.code < 300),
        key=lambda each: each.time,
    )
    by_revision: dict[tuple[str, int], Request] = {}
    removals: dict[tuple[str, str, str], list[Request]] = {}
    for write in writes:
        by_revision.setdefault((write.cluster, write.revision), write)
        removals.setdefault((write.cluster, write.namespace, write.name), []).append(write)
    latest: dict[str, float] = {}
    for index, event in enumerate(events):
        if isinstance(event, Change):
            slot = (event.cluster, namespace_of(event.object), name_of(event.object))
            if event.deleted:
                cause = _removal(event, removals.get(slot, []))
            else:
                cause = by_revision.get((event.cluster, event.revision))
                # Setting a deletion timestamp may be answered with a Status, which has no revision.
                if cause is None and is_terminating(event.object):
                    cause = _removal(event, removals.get(slot, []))
            cause = cause or next((each for each in reversed(unanswered) if _may_have_made(each, event)), None)
            # The control plane's own changes have their causes in the same cluster.
            moment = latest[event.cluster] = max(latest.get(event.cluster, 0.0), cause.time if cause else 0.0)
            events[index] = replace(event, time=moment, writer=cause.client if cause else "")
    return sorted(events, key=lambda each: (each.time, isinstance(each, Change)))


def _may_have_made(write: Request, change: Change) -> bool:
    slot = (change.cluster, namespace_of(change.object), name_of(change.object))
    is_same_kind = write.resource.startswith(change.object["kind"].lower()[:-1])
    return (write.cluster, write.namespace, write.name) == slot and is_same_kind and write.time <= change.time


def _removal(change: Change, writes: list[Request]) -> Request | None:
    """The delete, or the write that took the last finalizer off, just before the change was heard of."""
    verbs = ("update", "patch") if change.deleted and is_terminating(change.object) else ("delete",)
    for write in reversed(writes):
        if write.verb in verbs and _may_have_made(write, change):
            writes.remove(write)
            return write
    return None
