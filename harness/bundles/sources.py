"""Noting in a bundle which line of the test is running, with the code around it."""

import linecache
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

from harness.history.ordering import Event
from harness.links.interceptor import Interceptor
from harness.links.records import TEST_CLIENT, Note, Request
from harness.machine.thread_stacks import stack_of
from harness.paths import bundled_root

# The topics of notes whose text is a `Place`. A function's has all of its code, and the others have one line.
FUNCTION, LINE, RAISED = "function", "line", "raised"
_LONGEST_CODE = 100_000


class Place(NamedTuple):
    file: str
    line: int
    code: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}\n{self.code}"

    @classmethod
    def of(cls, text: str) -> "Place":
        address, _, code = text.partition("\n")
        file, _, line = address.rpartition(":")
        return cls(file, int(line) if line.isdecimal() else 0, code)


class LineFollower(Interceptor):
    """Make it on the test's thread. It looks whenever the test sends a request, waits, or causes a note."""

    def __init__(self, test_file: Path, here: Path, write: Callable[[Note], None]) -> None:
        self._file, self._here, self._write = str(test_file), here, write
        self._thread = threading.get_ident()
        self._lock = threading.Lock()
        self._last: Place | None = None
        self._noted: set[tuple[str, int]] = set()

    async def before_request(self, request: Request) -> None:
        if request.client == TEST_CLIENT:
            self.look()

    def hear(self, event: Event) -> None:
        if isinstance(event, Note) and threading.get_ident() == self._thread:
            self.look(event.time)

    def look(self, now: float | None = None) -> None:
        in_the_test = (each for each in reversed(stack_of(self._thread)) if each.f_code.co_filename == self._file)
        outermost = next(in_the_test, None)
        with self._lock:
            if outermost and (place := self._place(outermost.f_code, outermost.f_lineno)) != self._last:
                self._last = place
                self._note(LINE, outermost.f_code, place, now or time.monotonic())

    def note_raising(self, error: BaseException) -> None:
        """A verdict has no line of its own, but may have taken the place of an error that has."""
        chain = ([*self._of_the_user(each.__traceback__)] for each in (error, error.__context__) if each)
        with self._lock:
            for frame, line in next(filter(None, chain), []):
                self._note(RAISED, frame.f_code, self._place(frame.f_code, line), time.monotonic())

    def _of_the_user(self, frames: TracebackType | None) -> Iterator[tuple[FrameType, int]]:
        for frame, line in traceback.walk_tb(frames):
            path = Path(frame.f_code.co_filename)
            is_library = "site-packages" in path.parts or path.is_relative_to(Path(__file__).parents[1])
            if str(path) == self._file or (path.is_relative_to(self._here) and not is_library):
                yield frame, line

    def _note(self, topic: str, code: CodeType, place: Place, now: float) -> None:
        if (function := (code.co_filename, code.co_firstlineno)) not in self._noted:
            self._noted.add(function)
            last = max(end or 0 for _, end, _, _ in code.co_positions())
            text = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last])[:_LONGEST_CODE]
            self._write(Note(time=now, topic=FUNCTION, text=str(Place(place.file, code.co_firstlineno, text))))
        self._write(Note(time=now, topic=topic, text=str(place)))

    def _place(self, code: CodeType, line: int) -> Place:
        path = Path(code.co_filename)
        start = bundled_root() if path.is_relative_to(bundled_root() / "suites") else self._here
        return Place(os.path.relpath(path, start), line, linecache.getline(code.co_filename, line).strip())
