"""What is written in the user's code and files, and so did not come from a cluster."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType

_LARGEST_DOCUMENT = 16 << 20


class Literals:
    """One serves the whole run, so that each function is read once."""

    def __init__(self) -> None:
        self.words: set[str] = set()
        """The names and the strings in the code."""
        self.files: set[str] = set()
        """Those that the code has opened during this test."""
        self._texts: dict[int, str | bytes] = {}
        self._codes: dict[int, CodeType] = {}

    def note(self, code: CodeType, docstring: str | None = None) -> None:
        if id(code) not in self._codes:
            self._codes[id(code)] = code
            self.words.update(code.co_names)
            self.note_constants(each for each in code.co_consts if each is not docstring)

    def has(self, text: str | bytes) -> bool:
        """By identity: an equal string that was read from a cluster is another object. Python interns short ones."""
        return id(text) in self._texts or len(text) < 2 or (type(text) is str and sys.intern(f"{text} "[:-1]) is text)

    def strings(self) -> list[str]:
        return [each for each in list(self._texts.values()) if isinstance(each, str)]

    def file_texts(self) -> Iterator[str]:
        for path in map(Path, list(self.files)):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size < _LARGEST_DOCUMENT:
                    yield path.read_text("utf-8", "replace")

    def note_constants(self, constants: Iterable[object]) -> None:
        for each in constants:
            if isinstance(each, str):
                self._texts[id(each)] = each
                self.words.add(each)
            elif isinstance(each, bytes):
                self._texts[id(each)] = each
            elif isinstance(each, tuple | frozenset):
                self.note_constants(each)
            elif isinstance(each, CodeType):
                self.note(each)
