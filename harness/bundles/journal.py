"""A bundle's history: one line of JSON per event, written as it happens."""

import threading
from collections.abc import Iterator
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from harness.bundles.signature import printable
from harness.errors import InputError
from harness.history.changes import Change, Slot
from harness.history.ordering import Event
from harness.history.scrubbed_file import ScrubbedFile
from harness.history.scrubbing import Scrubber
from harness.kube.objects import Obj
from harness.links.records import Delivery, Note, Request

MOST_BYTES = 2**30
_TYPES = (Change, Request, Delivery, Note)


class Journal:
    """Each line goes straight to the system, so it outlives a process that is killed."""

    def __init__(self, path: Path, started: float, scrubber: Scrubber) -> None:
        self.lines = 0
        self.file = ScrubbedFile(path, scrubber)
        self._started = started
        self._scrubber = scrubber
        self._known: set[Slot] = set()
        self._lock = threading.Lock()

    def write(self, event: Event) -> None:
        line = {"event": type(event).__name__} | {name: getattr(event, name) for name in event.__dataclass_fields__}
        line["time"] = round(event.time - self._started, 6)
        if isinstance(event, Change):
            if event.slot in self._known:
                line["previous"] = None
            self._known.add(event.slot)
        with self._lock:
            self.lines += self.file.append(lambda: self._scrubbed(line))

    def _scrubbed(self, line: Obj) -> bytes:
        """Only notes and objects hold free text."""
        scrubber = self._scrubber
        if "text" in line:
            line = line | {"text": scrubber.text(printable(line["text"]))}
        encoded = orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
        if "object" in line and scrubber.text(text := encoded.decode()) != text:
            line = line | {name: scrubber.object(line[name]) for name in ("object", "previous") if line[name]}
            return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
        return encoded


def read_journal(path: Path) -> Iterator[Event]:
    """The events as they were recorded. A last line with no end was being written when its process died."""
    adapters: dict[str, TypeAdapter[Event]] = {each.__name__: TypeAdapter(each) for each in _TYPES}
    latest: dict[Slot, Obj] = {}
    if not path.is_file():
        raise InputError(path, "is missing; copy the bundle's whole folder")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(path, f"is larger than the limit of {MOST_BYTES // 2**30} GiB; record a shorter test")
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="\n") as file:
        for number, line in enumerate(file, start=1):
            if not line.endswith("\n") or line.isspace():
                continue
            try:
                data = orjson.loads(line)
                event = _whole(adapters[data.pop("event")].validate_python(data))
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(path, "is damaged; get a whole copy of the bundle", field=f"line {number}") from None
            if isinstance(event, Change):
                event.previous = None if event.type == "ADDED" else event.previous or latest.get(event.slot)
                latest[event.slot] = event.object
            yield event


def _whole(event: Event) -> Event:
    if isinstance(event, Change) and not all(isinstance(part, str) for part in event.slot):
        raise ValueError("the object has no name")
    return event
