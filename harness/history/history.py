"""Everything that happened in one test."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from harness.history.changes import Change, Slot
from harness.history.ordering import Event, in_causal_order
from harness.kube.objects import Obj
from harness.links.records import Delivery, Note, Request

_E = TypeVar("_E", bound=Event)


class History:
    """Queries see everything committed before they were made. A filter that is left out matches all."""

    def __init__(self, catch_up: Callable[[], None] = lambda: None) -> None:
        self.started = time.monotonic()
        self._catch_up = catch_up
        self._recorded: list[Event] = []
        self.sent_writes: list[Request] = []
        """Links add each as they send it. It is recorded only once it has been answered."""
        self._objects: dict[Slot, Obj] = {}
        self._listeners: list[Callable[[Event], None]] = []
        self._news = threading.Condition()
        self._news_count = 0

    def events(self) -> list[Event]:
        """Changes, requests, watch deliveries and notes, in one order in which no effect precedes its cause."""
        self._catch_up()
        recorded = list(self._recorded)
        answered = set(map(id, recorded))
        return in_causal_order(recorded, [each for each in self.sent_writes if id(each) not in answered])

    def changes(self, kind: str | None = None, name: str | None = None, *, cluster: str | None = None) -> list[Change]:
        changes = self._select(Change, cluster=cluster)
        return [each for each in changes if kind in (None, each.key.kind) and name in (None, each.key.name)]

    def requests(self, **fields: object) -> list[Request]:
        """Filter by any of a `Request`'s fields, such as `client`, `cluster`, `verb` and `resource`."""
        return self._select(Request, **fields)

    def deliveries(self, **fields: object) -> list[Delivery]:
        return self._select(Delivery, **fields)

    def notes(self, **fields: object) -> list[Note]:
        """`notes(topic="fault")` gives each hit and release of a fault."""
        return self._select(Note, **fields)

    def _select(self, type: type[_E], **fields: object) -> list[_E]:
        wanted = {name: value for name, value in fields.items() if value is not None}
        events = [each for each in self.events() if isinstance(each, type)]
        return [each for each in events if all(getattr(each, name) == value for name, value in wanted.items())]

    # The rest is for the harness.

    def record(self, event: Event) -> None:
        with self._news:
            self._recorded.append(event)
            if isinstance(event, Change) and event.deleted:
                self._objects.pop(event.slot, None)
            elif isinstance(event, Change):
                self._objects[event.slot] = event.object
            for listener in self._listeners:
                listener(event)
            if isinstance(event, Change | Note):
                self._news_count += 1
                self._news.notify_all()

    def note(self, topic: str, text: str, *, cluster: str = "", client: str = "") -> None:
        self.record(Note(time=time.monotonic(), topic=topic, text=text, cluster=cluster, client=client))

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        """Give `listener` every event, past and future, as it was recorded. It must not block."""
        with self._news:
            for event in self._recorded:
                listener(event)
            self._listeners.append(listener)

    def latest(self, slot: Slot) -> Obj | None:
        return self._objects.get(slot)

    def objects(self) -> dict[Slot, Obj]:
        """Every object that the test added or changed and that still exists, as last heard of."""
        with self._news:
            return dict(self._objects)

    @property
    def news_count(self) -> int:
        return self._news_count

    def wait_for_news(self, seen: int, timeout: float) -> None:
        """Return once there has been a change or a note since `news_count` was `seen`."""
        with self._news:
            self._news.wait_for(lambda: self._news_count > seen, timeout)
