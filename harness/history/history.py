"""Everything that happened in one test."""

import threading
import time
from collections.abc import Callable
from itertools import takewhile
from typing import TypeVar

from harness.history.changes import Change, Slot
from harness.history.filters import filters
from harness.history.ordering import Event, in_causal_order
from harness.history.vocabulary import Vocabulary
from harness.kube.api import Api, Kind
from harness.kube.objects import Obj
from harness.links.records import Delivery, Note, Request

_E = TypeVar("_E", bound=Event)

_LONGEST_ANSWER = 5.0


class History:
    """The record of a test, at `fleet.history`. It has every state of every object, even one too brief for a wait.

    ```python
    worker = fleet.submit(jobs.rayjob("train")).wait_running()
    [created] = fleet.history.changes("RayJob", "train", cluster=worker, type="ADDED")
    assert created.writer == "kueue@manager"
    assert fleet.history.requests(client="kueue@manager", cluster=worker, verb="create", resource="RayJob")
    ```

    A query sees everything that was committed before it, and returns a list in the order of `events`. Filters take
    names and shell patterns, as the fields of `Fault` do. A filter that is unknown or misspelt raises `InputError`, and
    a well-spelt query that matches nothing returns an empty list.
    """

    def __init__(self, vocabulary: Vocabulary, catch_up: Callable[[], None]) -> None:
        self.started = time.monotonic()
        """For the harness. The `time.monotonic()` from which reports count."""
        self.vocabulary = vocabulary
        """For the harness. The names that queries and faults are checked against."""
        self.catch_up = catch_up
        """For the harness. Call it to wait until all that the clusters have committed is recorded."""
        self._recorded: list[Event] = []
        self.sent_writes: list[Request] = []
        """For the harness. Links add each as they send it. It is recorded only once it has been answered."""
        self._objects: dict[Slot, Obj] = {}
        self._listeners: list[Callable[[Event], None]] = [vocabulary.hear]
        self._answered: set[int] = set()
        lock = threading.RLock()
        self._news, self._answers = threading.Condition(lock), threading.Condition(lock)
        self._news_count = 0

    def events(self) -> list[Event]:
        """Return every `Change`, `Request`, `Delivery` and `Note`, ordered so that no effect precedes its cause."""
        self.catch_up()
        self._await_answers()
        recorded = list(self._recorded)
        answered = set(map(id, recorded))
        return in_causal_order(recorded, [each for each in self.sent_writes if id(each) not in answered])

    def changes(
        self, kind: Kind | None = None, name: str | None = None, *, cluster: Api | str | None = None, **fields: object
    ) -> list[Change]:
        """Return each `Change` to an object. `namespace`, `type`, `writer` and `revision` filter them too."""
        return self._select(Change, kind=kind, name=name, cluster=cluster, **fields)

    def requests(self, **fields: object) -> list[Request]:
        """Return each `Request`. Filter by its fields, such as `client`, `cluster`, `verb`, `resource` and `code`."""
        return self._select(Request, **fields)

    def deliveries(self, **fields: object) -> list[Delivery]:
        """Return a `Delivery` for each watch event that a client was given. Filter by its fields, such as `client`."""
        return self._select(Delivery, **fields)

    def notes(self, **fields: object) -> list[Note]:
        """Return each `Note`, filtered by its fields. `notes(topic="fault")` has each hit and release of a fault."""
        return self._select(Note, **fields)

    def _select(self, sort: type[_E], /, **fields: object) -> list[_E]:
        events = [each for each in self.events() if isinstance(each, sort)]
        wanted = filters(sort, fields, self.vocabulary)
        return [each for each in events if all(accepts(each) for accepts in wanted)]

    def _await_answers(self) -> None:
        """An object can be read a moment before the write that made it is answered, and so recorded.

        A write that has not committed is not waited for, since it may be waiting for a webhook that is asking.
        """
        with self._answers:
            pending = [each for each in self.sent_writes if id(each) not in self._answered]
            if committed := {id(each) for each in pending if self._has_committed(each)}:
                self._answers.wait_for(lambda: committed <= self._answered, _LONGEST_ANSWER)

    def _has_committed(self, write: Request) -> bool:
        changes = (each for each in reversed(self._recorded) if isinstance(each, Change))
        since = takewhile(lambda each: each.time >= write.time, changes)
        return any(each.cluster == write.cluster and write.name in ("", each.key.name) for each in since)

    # The rest is for the harness.

    def record(self, event: Event) -> None:
        """For the harness. Add an event, and wake whoever waits for one."""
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
            elif isinstance(event, Request) and event.is_write:
                self._answered.add(id(event))
                self._answers.notify_all()

    def note(self, topic: str, text: str, *, cluster: str = "", client: str = "") -> None:
        """For the harness. Add a `Note` with the present time."""
        self.record(Note(time=time.monotonic(), topic=topic, text=text, cluster=cluster, client=client))

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        """For the harness. Give `listener` every event, past and future, as it was recorded. It must not block."""
        with self._news:
            for event in self._recorded:
                listener(event)
            self._listeners.append(listener)

    def latest(self, slot: Slot) -> Obj | None:
        """For the harness. The object as last heard of, or None."""
        return self._objects.get(slot)

    def objects(self) -> dict[Slot, Obj]:
        """For the harness. Every object that the test added or changed and that still exists, as last heard of."""
        with self._news:
            return dict(self._objects)

    @property
    def news_count(self) -> int:
        """For the harness. How many changes and notes there have been."""
        return self._news_count

    def wait_for_news(self, seen: int, timeout: float) -> None:
        """For the harness. Return once there has been a change or a note since `news_count` was `seen`."""
        with self._news:
            self._news.wait_for(lambda: self._news_count > seen, timeout)
