"""What the page opens with: the failure's message, the code that met it, and how to run it again."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.bundles.bundle import EXPLANATION, Bundle
from harness.bundles.formats import Manifest
from harness.bundles.provenance import replay_options
from harness.bundles.sources import FUNCTION, LINE, RAISED, Place
from harness.history.changes import Change
from harness.history.ordering import Event
from harness.links.records import Note
from harness.systems.report_names import REFERENCE

_HEADING = re.compile(
    r"(?<=\n)(?=Why .* is where it is:|Last seen:$|The test's own code failed too|(?:invariant|promise) \S+ is broken)",
    re.M,
)
_QUOTED_CHANGE = re.compile(r"(?:E)?\s*(\d+\.\d{3}) s  (\S+: [A-Z]+ \S+ \S+)")
_LINES_AROUND = 30


class Line(NamedTuple):
    text: str
    event: int | None = None
    """The row that it leads to."""
    number: int = 0


class Passage(NamedTuple):
    heading: str
    lines: list[Line]


class Excerpt(NamedTuple):
    marked: Place
    lines: list[Line]


def passages(bundle: Bundle, rows: Sequence[Event]) -> list[Passage]:
    """The verdict comes first, and then why each job is where it is. A change that is quoted leads to its row."""
    failure, changes = bundle.manifest.failure, dict[str, list[tuple[float, int]]]()
    for index, row in enumerate(rows):
        if isinstance(row, Change):
            changes.setdefault(f"{row.cluster}: {row.type} {row.key}", []).append((row.time, index))

    def line_of(text: str) -> Line:
        quoted = _QUOTED_CHANGE.match(text)
        near = [(abs(time - float(quoted[1])), index) for time, index in changes.get(quoted[2], [])] if quoted else []
        same = [each for each in near if text.endswith(str(rows[each[1]]))]
        return Line(text, min(same or near)[1] if near else None)

    verdict, *others = _HEADING.split(failure.message if failure else "")
    explained = [each.text for each in bundle.events if isinstance(each, Note) and each.topic == EXPLANATION]
    told = {each.partition("\n")[0] for each in others}
    others += [each for each in explained if each.partition("\n")[0] not in told]
    texts = [verdict, *sorted(others, key=lambda each: not each.startswith("Why "))]
    split = (each.strip("\n").split("\n") for each in texts)
    return [
        Passage(first, [line_of(each) for each in rest if not each.startswith("Evidence: ")]) for first, *rest in split
    ]


def excerpts(bundle: Bundle, rows: Sequence[Event]) -> Iterator[Excerpt]:
    """Each function that the failure came through. For a failure that no line raised, the one that ran last."""

    def places(events: Sequence[Event], topic: str) -> dict[int, Place]:
        notes = ((index, each) for index, each in enumerate(events) if isinstance(each, Note) and each.topic == topic)
        return {index: Place.of(each.text) for index, each in notes}

    steps, functions = places(rows, LINE), places(bundle.events, FUNCTION).values()
    last_runs = {(each.file, each.line): index for index, each in steps.items()}
    for marked in dict.fromkeys([*places(bundle.events, RAISED).values()] or [*steps.values()][-1:]):
        around = [
            each
            for each in functions
            if each.file == marked.file and each.line <= marked.line <= each.line + each.code.count("\n")
        ]
        function = max(around, key=lambda each: each.line, default=marked)
        lines = [
            Line(text, last_runs.get((marked.file, number)), number)
            for number, text in enumerate(function.code.rstrip().split("\n"), function.line)
            if abs(number - marked.line) <= _LINES_AROUND
        ]
        yield Excerpt(marked, lines)


def what_was_real(manifest: Manifest) -> tuple[list[str], list[str]]:
    """And what was simulated."""
    versions = manifest.versions
    real, simulated = [f"etcd and kube-apiserver {versions.get('Kubernetes', '')}".strip()], []
    if REFERENCE in (system := versions.get("system", "")):
        simulated.append(f"MultiKueue, by the {system}")
    elif "Kueue" in system:
        real.append(system)
    if parts := re.fullmatch(r"Real: (.*)\. Simulated: (.*)\.", operators := versions.get("operators", "")):
        return [*real, parts[1]], [*simulated, parts[2], "no container ran"]
    return real, [*simulated, "no operator and no pod ran" if operators.startswith("No ") else "operators; no pod ran"]


def replay_words(bundle: Bundle) -> list[str]:
    """As a shell takes them. The page puts its own folder in the third. A script's fleet has no test to run again."""
    words = ["mkharness", "replay", bundle.folder.resolve().name, *replay_options(bundle.manifest)]
    return [shlex.quote(each) for each in words if bundle.manifest.test]
