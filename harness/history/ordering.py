"""Merging several clusters' changes, and all traffic, into one order that respects cause and effect."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.history.changes import Change
from harness.kube.objects import is_terminating, revision_of, uid_of
from harness.links.records import Delivery, Note, Request

Event = Change | Request | Delivery | Note

_DELETING = ("delete", "deletecollection")
_EDITING = ("update", "patch")


def in_causal_order(recorded: Iterable[Event], unanswered: Sequence[Request] = ()) -> list[Event]:
    """The events in order, with each change dated by, and credited to, the request that made it.

    Each cluster's changes reach the recorder with a lag of their own, so an effect can be heard of before its
    cause. But a write is always sent after whatever caused it was committed, and before it commits itself.
    A change can also be heard of before the answer to its write, which is then among the `unanswered`.
    """
    events = list(recorded)
    # A deletecollection that is refused one object has already deleted others.
    answered = (each for each in events if isinstance(each, Request) and each.is_write)
    done = [each for each in answered if 0 < each.code < 300 or (each.verb == "deletecollection" and each.code)]
    writes = _Writes(done, unanswered)
    latest: dict[str, float] = {}
    for index, event in enumerate(events):
        if isinstance(event, Change):
            cause = writes.claim(event)
            # The control plane's own changes have their causes in the same cluster.
            moment = latest[event.cluster] = max(latest.get(event.cluster, 0.0), cause.time if cause else 0.0)
            events[index] = replace(event, time=moment, writer=cause.client if cause else "")
    return sorted(events, key=lambda each: (each.time, isinstance(each, Change)))


class _Writes:
    """Finds a change's write by the UID and revision in the answer, and by name only where there is no such answer."""

    def __init__(self, answered: Iterable[Request], unanswered: Sequence[Request]) -> None:
        self._by_revision: dict[tuple[str, int], list[Request]] = {}
        self._deletes: dict[str, list[Request]] = {}
        self._by_name: dict[tuple[str, str], list[Request]] = {}
        self._spent: set[int] = set()
        for write in sorted([*answered, *unanswered], key=lambda each: each.time):
            if write.revision and write.verb != "deletecollection":
                self._by_revision.setdefault((write.cluster, write.revision), []).append(write)
            if write.uids is None and write.code not in (400, 404):
                self._by_name.setdefault((write.cluster, write.name), []).append(write)
            elif write.verb in _DELETING:
                for uid in write.uids or ():
                    self._deletes.setdefault(uid, []).append(write)

    def claim(self, change: Change) -> Request | None:
        """Ask in the order in which the cluster committed them."""
        verbs = _verbs_for(change)
        possible = (
            each
            for each in self._candidates(change)
            if _verb_of(each) in verbs and each.time <= change.time and id(each) not in self._spent
        )
        write = next(possible, None)
        if write and write.verb != "deletecollection":
            self._spent.add(id(write))
        return write

    def _candidates(self, change: Change) -> Iterable[Request]:
        # A write that changes nothing, or takes the last finalizer off, is answered with another's revision.
        revision = revision_of(change.object) if change.deleted else change.revision
        of_status = (change.previous or {}).get("status") != change.object.get("status")
        same = self._by_revision.get((change.cluster, revision), [])
        if change.deleted:
            same = [*self._by_revision.get((change.cluster, change.revision), []), *reversed(same)]
            yield from (each for each in same if each.subresource != "status")
        else:
            yield from sorted(same, key=lambda each: (each.subresource == "status") != of_status)
        yield from self._deletes.get(uid_of(change.object), [])
        for name in (change.key.name, ""):
            for each in reversed(self._by_name.get((change.cluster, name), [])):
                is_open = not each.revision or each.verb in _DELETING
                if is_open and change.is_served_at(each) and each.namespace == change.key.namespace:
                    yield each


def _verb_of(write: Request) -> str:
    return "delete" if write.subresource == "eviction" else write.verb


def _verbs_for(change: Change) -> tuple[str, ...]:
    """The verbs that can make such a change."""
    before = change.object if change.deleted else change.previous
    was_terminating = before is not None and is_terminating(before)
    if change.deleted and was_terminating:
        return _EDITING if change.object["metadata"].get("finalizers") or change.key.kind == "Namespace" else _DELETING
    if change.deleted or (is_terminating(change.object) and not was_terminating):
        return _DELETING
    return ("create", *_EDITING, *(("delete",) if was_terminating else ()))
