"""What owns what, kept up as the history grows. It remembers owners that have gone."""

from collections.abc import Iterator

from harness.history.changes import Change, Slot
from harness.history.history import History
from harness.history.ordering import Event
from harness.kube.objects import Obj, controller_of, uid_of


class Families:
    def __init__(self, history: History) -> None:
        self._history = history
        self._owners: dict[str, str] = {}
        self._slots: dict[str, Slot] = {}
        history.subscribe(self._hear)

    def owners_of(self, obj: Obj) -> Iterator[str]:
        """The UID of its controlling owner, of that one's, and so on."""
        seen, owner = set[str](), (controller_of(obj) or {}).get("uid") or self._owners.get(uid_of(obj))
        while owner and owner not in seen:
            seen.add(owner)
            yield owner
            owner = self._owners.get(owner)

    def descendants(self, cluster: str, obj: Obj) -> list[Obj]:
        """Those that exist, as last heard of."""
        here = (each for slot, each in self._history.objects().items() if slot.cluster == cluster)
        return [each for each in here if uid_of(obj) in self.owners_of(each)]

    def descends_from(self, obj: Obj, ancestor: Slot) -> bool:
        """From any object that has had that name."""
        return any(self._slots.get(each) == ancestor for each in self.owners_of(obj))

    def _hear(self, event: Event) -> None:
        if isinstance(event, Change) and (uid := event.object["metadata"].get("uid")):
            if event.type == "ADDED":
                self._slots[uid] = event.slot
            if owner := controller_of(event.object):
                self._owners[uid] = owner["uid"]
