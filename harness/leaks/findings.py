"""What the detectors have found in one test, less what the allow-list covers."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from harness.verdict import Problems, Rank

_MOST_SHOWN = 8


@dataclass(frozen=True)
class Finding:
    text: str
    subjects: Sequence[str]
    """What an allow-list can name it by, such as a path, `env:NAME` or `thread:NAME`."""


def covers(pattern: str, subject: str) -> bool:
    """A pattern covers what it names and all below that. Only `*` is special, since paths hold brackets."""
    literal = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(subject, literal) or fnmatchcase(subject, f"{literal}[.[<]*")


class Findings:
    """Any thread may add to it."""

    def __init__(
        self, test: str, allowed: Sequence[str], problems: Problems, warn: Callable[[str], None] | None = None
    ) -> None:
        """If there is a `warn`, it gets the findings in place of `problems`."""
        self.test = test
        self._allowed = allowed
        self._problems = problems
        self._warn = warn
        self._seen: set[object] = set()
        self._lock = threading.Lock()

    def is_first(self, key: object) -> bool:
        """A reconciler repeats its mistake on every pass, and tracing one is too slow to repeat."""
        with self._lock:
            first = key not in self._seen
            self._seen.add(key)
        return first

    def is_allowed(self, finding: Finding) -> bool:
        return all(any(covers(pattern, each) for pattern in self._allowed) for each in finding.subjects)

    def counts(self, finding: Finding) -> bool:
        """If it does not, the patterns that excuse it are listed as waivers."""
        if not self.is_allowed(finding):
            return True
        for pattern in self._allowed:
            if any(covers(pattern, each) for each in finding.subjects):
                self._problems.waive(f"leaks in {pattern}", "it is on the allow-list")
        return False

    def add(self, finding: Finding) -> None:
        if not self.counts(finding):
            return
        if self._warn:
            self._warn(finding.text)
        else:
            self._problems.report(Rank.LEAK, finding.text)


def abridged(lines: list[str]) -> list[str]:
    hidden = len(lines) - _MOST_SHOWN
    return lines[:_MOST_SHOWN] + ([f"... and {hidden} more"] if hidden > 0 else [])
