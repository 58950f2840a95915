"""A program's output. It is judged from memory, so that no disk has a say, and only a scrubbed copy is kept."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness.history.scrubbed_file import ScrubbedFile
from harness.history.scrubbing import Scrubber
from harness.paths import ARRIVALS

# No pipe holds more, so one read takes all that has been written.
_LARGEST_PIPE = 2**20
_BUSY = 2**12
_INTERVAL = 0.02


class Output:
    """One for all of a controller's processes. `on_pause` is called whenever a burst of output has ended."""

    def __init__(self, copy: Path, scrubber: Scrubber, on_pause: Callable[[], None]) -> None:
        self._source, self.descriptor = os.pipe()
        os.set_blocking(self._source, False)
        self._scrubber = scrubber
        self._on_pause = on_pause
        self._copy = ScrubbedFile(copy, scrubber)
        self._arrivals = ScrubbedFile(copy.with_suffix(ARRIVALS), scrubber)
        self._content = bytearray()
        self._copied = self._lines = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._follow, name=f"mkharness reads {copy.stem}", daemon=True)
        self._reader.start()

    @property
    def whereabouts(self) -> str:
        trouble = self._copy.trouble
        return f"Its log could not be kept: {trouble}" if trouble else f"Its whole log: {self._copy.path}"

    def since(self, offset: int) -> bytes:
        self._read()
        return bytes(self._content[offset:])

    def end_line(self) -> int:
        """For a process that has gone, so that the next starts on a line of its own. Gives the size so far."""
        self._read()
        if self._content and not self._content.endswith(b"\n"):
            with self._lock:
                self._add(b"\n")
        return len(self._content)

    def close(self) -> None:
        self.end_line()
        with self._lock:
            self._closed.set()
        self._reader.join()
        os.close(self._source)
        os.close(self.descriptor)
        self._copy.close()
        self._arrivals.close()

    def _follow(self) -> None:
        """Waking for each line would take the interpreter from the links hundreds of times a second."""
        size = seen = 0
        while not self._closed.wait(0 if size > _BUSY else _INTERVAL):
            if not (size := self._read()) and seen < len(self._content):
                seen = len(self._content)
                self._on_pause()

    def _read(self) -> int:
        with self._lock, suppress(BlockingIOError):
            if not self._closed.is_set():
                self._add(data := os.read(self._source, _LARGEST_PIPE))
                return len(data)
        return 0

    def _add(self, data: bytes) -> None:
        """Only whole lines are copied, since half of a value would not be recognised."""
        self._content += data
        if b"\n" in data:
            start, self._copied = self._copied, self._content.rindex(b"\n") + 1
            lines = slice(start, self._copied)
            self._copy.append(lambda: self._scrubber.text(self._content[lines].decode(errors="replace")).encode())
            self._lines += data.count(b"\n")
            self._arrivals.append(f"{self._lines} {time.time():.3f}\n".encode)
