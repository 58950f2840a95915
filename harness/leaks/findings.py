"""What the detectors have found in one test, less what the allow-list covers."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

_MOST_SHOWN = 8


@dataclass(frozen=True)
class Finding:
    text: str
    subjects: Sequence[str]
    """What an allow-list can name it by, such as a path, `env:NAME` or `thread:NAME`."""


def is_allowed(subject: str, patterns: Iterable[str]) -> bool:
    """A pattern covers what it names and all below that. Only `*` is special, since paths hold brackets."""
    for pattern in patterns:
        literal = pattern.replace("[", "[[]").replace("?", "[?]")
        if fnmatchcase(subject, literal) or fnmatchcase(subject, f"{literal}[.[<]*"):
            return True
    return False


class Findings:
    """Any thread may add to it."""

    def __init__(self, test: str, allowed: Sequence[str]) -> None:
        self.test = test
        self.allowed = allowed
        self.sound: Callable[[str], None] | None = None
        """While set, it hears of each finding at once, so that a wait ends with the cause and not with a timeout."""
        self.pending: list[str] = []
        self._seen: set[object] = set()
        self._lock = threading.Lock()

    def is_first(self, key: object) -> bool:
        """A reconciler repeats its mistake on every pass, and tracing one is too slow to repeat."""
        with self._lock:
            first = key not in self._seen
            self._seen.add(key)
        return first

    def counts(self, finding: Finding) -> bool:
        return not all(is_allowed(each, self.allowed) for each in finding.subjects)

    def add(self, finding: Finding) -> None:
        if self.counts(finding):
            with self._lock:
                self.pending.append(finding.text)
            if sound := self.sound:
                sound(finding.text)

    def take(self, already_said: str = "") -> str:
        """What has not been reported yet. The test may have caught what was sounded, or failed before it."""
        with self._lock:
            texts, self.pending = self.pending, []
        return "\n\n".join(abridged([text for text in texts if text not in already_said]))


def abridged(lines: list[str]) -> list[str]:
    hidden = len(lines) - _MOST_SHOWN
    return lines[:_MOST_SHOWN] + ([f"... and {hidden} more"] if hidden > 0 else [])
