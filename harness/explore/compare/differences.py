"""Where two runs differ, grouped so that one cause is one entry however many tests show it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.explore.compare.results import Result, Results

_ABSENT = "(absent)"
_NOT_RUN = Result(outcome="not run")
_LONGEST_VALUE = 200


@dataclass
class Difference:
    subject: str
    """A test's id, or `Kind field`. This is what `--ignore` matches."""
    values: tuple[str, str]
    example: str = ""
    tests: set[str] = field(default_factory=set)

    def lines(self) -> Iterator[str]:
        yield f"  {self.subject}"
        for side, value in zip("AB", self.values, strict=True):
            yield f"      {side}: {value[:_LONGEST_VALUE]}"
        if self.example:
            yield f"      in {len(self.tests)} of the tests, such as {self.example}"


def outcome_differences(a: Results, b: Results) -> list[Difference]:
    return [
        Difference(test, (f"{first.outcome} {first.detail}".strip(), f"{second.outcome} {second.detail}".strip()))
        for test, first, second in _pairs(a, b)
        if first.outcome != second.outcome
    ]


def object_differences(a: Results, b: Results) -> list[Difference]:
    """Only of tests that passed on both: any other stopped part of the way."""
    found: dict[str, Difference] = {}
    for test, first, second in _pairs(a, b):
        if first.outcome == second.outcome == "passed":
            for name, path, values in _fields_that_differ(first, second):
                subject = f"{name.split()[1]} {_generalised(path)}"
                found.setdefault(subject, Difference(subject, values, f"{test} ({name})")).tests.add(test)
    return [found[subject] for subject in sorted(found)]


def not_ignored(differences: Sequence[Difference], patterns: Sequence[str]) -> list[Difference]:
    return [each for each in differences if not _is_ignored(each.subject, patterns)]


def has_compared_systems(a: Results, b: Results, patterns: Sequence[str]) -> bool:
    """Whether a test that says something about them passed on both."""
    with_fleet = {test for each in (a, b) for test, result in each.tests.items() if result.wants_fleet or result.system}
    passed = [test for test, first, second in _pairs(a, b) if first.outcome == second.outcome == "passed"]
    return any((test in with_fleet or not with_fleet) and not _is_ignored(test, patterns) for test in passed)


def judged_on_neither(a: Results, b: Results) -> list[str]:
    """The tests that both sides skipped, or expected to fail, with the reason."""
    return [
        f"{test}: {first.outcome} {first.detail}".strip()[: len(test) + _LONGEST_VALUE]
        for test, first, second in _pairs(a, b)
        if first.outcome == second.outcome not in ("passed", "failed", "error")
    ]


def _is_ignored(subject: str, patterns: Sequence[str]) -> bool:
    """Only `*` is special in a pattern, since subjects are full of brackets."""
    return any(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), subject) for pattern in patterns)


def _pairs(a: Results, b: Results) -> Iterator[tuple[str, Result, Result]]:
    for test in sorted(a.tests.keys() | b.tests.keys()):
        yield test, a.tests.get(test, _NOT_RUN), b.tests.get(test, _NOT_RUN)


def _fields_that_differ(first: Result, second: Result) -> Iterator[tuple[str, str, tuple[str, str]]]:
    for name in sorted(first.objects.keys() | second.objects.keys()):
        ours, theirs = first.objects.get(name), second.objects.get(name)
        if ours is None or theirs is None:
            yield name, "(the whole object)", ("present" if ours else _ABSENT, "present" if theirs else _ABSENT)
            continue
        for path in sorted(ours.keys() | theirs.keys()):
            if ours.get(path) != theirs.get(path):
                yield name, path, (", ".join(ours.get(path, [_ABSENT])), ", ".join(theirs.get(path, [_ABSENT])))


def _generalised(path: str) -> str:
    """A condition's type says what differs; the name of a pod set or a container only says where."""
    return re.sub(r"(?<!conditions)\[[^]]*]", "[]", path)
