"""A file that is written as a test goes, and that holds no Secret value however its process ends."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from io import FileIO
from pathlib import Path

from harness.history.scrubbing import Scrubber


class ScrubbedFile:
    """It never raises: a full disk must not break whoever has something to record."""

    def __init__(self, path: Path, scrubber: Scrubber) -> None:
        self.path = path
        self.trouble: OSError | None = None
        """Why the file lacks its end, if it does."""
        self._lock = threading.Lock()
        self._parts: list[Callable[[], bytes]] = []
        self._content = bytearray()
        self._file: FileIO | None = None
        self._closed = False
        self._write_anew()
        scrubber.listeners.append(self._reconsider)

    def append(self, scrubbed: Callable[[], bytes]) -> bool:
        """`scrubbed` is called again if what it gave turns out to hold a Secret's value. False once closed."""
        with self._lock:
            if not self._closed:
                self._parts.append(scrubbed)
                self._content += (data := scrubbed())
                self._write(data)
            return not self._closed

    def close(self) -> None:
        with self._lock:
            if self.trouble and not self._closed:
                self._write_anew()  # There may be room by now.
            self._closed = True
            self._let_go()

    def _reconsider(self, forms: Collection[str]) -> None:
        with self._lock:
            if any(form.encode() in self._content for form in forms):
                self._content = bytearray().join(part() for part in self._parts)
                self._write_anew()
                if self._closed:
                    self._let_go()

    def _write_anew(self) -> None:
        self._let_go()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file, self.trouble = FileIO(self.path, "w"), None
        except OSError as error:
            self.trouble = error
        self._write(bytes(self._content))

    def _write(self, data: bytes) -> None:
        try:
            while data and self._file:
                data = data[self._file.write(data) :]
        except OSError as error:
            self.trouble = error
            self._let_go()

    def _let_go(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()
