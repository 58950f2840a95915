"""A finding's files: its test, its report and its bundle."""

import re
import shlex
import shutil
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.bundles.bundle import HISTORY, TIMELINE, Bundle, open_bundle
from harness.bundles.formats import write_document
from harness.bundles.journal import Journal
from harness.bundles.page.index import Entry, write_index
from harness.bundles.page.presenting import present
from harness.bundles.sources import FUNCTION, LINE, RAISED, Place
from harness.documents import write_whole
from harness.explore.scenarios.journal import Finding
from harness.explore.scenarios.moves import MOVES
from harness.explore.scenarios.runs import path_from, topology_from
from harness.explore.scenarios.scenario import Scenario
from harness.explore.scenarios.shrinking import CONFIRMATIONS
from harness.explore.scenarios.source import source_of, story_of
from harness.explore.scenarios.symptoms import Symptom
from harness.history.ordering import Event
from harness.history.scrubbing import Scrubber
from harness.links.records import Note
from harness.paths import MANIFEST, shortened

_LINES_QUOTED = 14


def name_for(symptom: Symptom, scenario: Scenario | None, taken: Collection[str]) -> str:
    rule = re.match(r"(?:invariant|promise) (\w+)", symptom.gist)
    moves = dict.fromkeys(each.move for each in (scenario.steps if scenario else ()) if MOVES[each.move].family)
    name = "_after_".join(filter(None, [rule[1] if rule else "no_error", "_".join([*moves][:3])]))
    name = re.sub(r"\W", "_", name.lower(), flags=re.ASCII).lstrip("_")[:80]
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)


class Folder:
    def __init__(
        self, path: Path, system: str, topology: str | Path, options: Sequence[str], roots: Sequence[Path] = ()
    ) -> None:
        """`options` are those that a test needs beside its topology, and `roots` hold the user's own modules."""
        self.path, self._system, self._options = path, system, options
        self._topology, self._roots = topology_from(path, topology), [path_from(path, each) for each in roots]

    @property
    def names(self) -> set[str]:
        """Those that a new finding must not take, whoever made their files."""
        return {re.sub(r"^(test|unconfirmed)_", "", each.stem) for each in self.path.iterdir()}

    def test_of(self, finding: Finding) -> Path:
        return self.path / f"{'test' if finding.status == 'confirmed' else 'unconfirmed'}_{finding.name}.py"

    def command_for(self, finding: Finding) -> str:
        return shlex.join(["pytest", shortened(self.test_of(finding).absolute(), Path.cwd()), *self._options])

    def write(self, finding: Finding, bundle: Bundle | None) -> None:
        """With no `bundle`, the one that is there stays."""
        file, function = self.test_of(finding), f"test_{finding.name}"
        comments = textwrap.wrap(f"On {self._system}, {finding.symptom.text}", 116, max_lines=3)
        comments += [finding.recognition] * bool(finding.known)
        source = source_of(finding.scenario, function, self._topology, comments, self._roots)
        write_whole(file, source)
        if bundle:
            test = f"{shortened(file.absolute(), Path.cwd())}::{function}"
            self._keep(bundle, self.path / finding.name, test, source if finding.status == "confirmed" else "")
            write_whole(self.path / f"{finding.name}.md", self._report(finding, bundle, source))

    def remove(self, finding: Finding) -> None:
        self.test_of(finding).unlink(missing_ok=True)
        (self.path / f"{finding.name}.md").unlink(missing_ok=True)
        shutil.rmtree(self.path / finding.name, ignore_errors=True)

    def write_index(self, findings: Sequence[Finding]) -> Path:
        """Each finding is a cause."""
        bundles = {
            each: open_bundle(self.path / each)
            for each in (it.name for it in findings)
            if (self.path / each / MANIFEST).exists()
        }
        entries = [
            Entry(self.test_of(it).name, it.symptom.text[:300], it.name, bundles.get(it.name)) for it in findings
        ]
        return write_index(self.path, entries)

    def _keep(self, bundle: Bundle, folder: Path, test: str, source: str) -> None:
        """With no `source`, the run was not of the test itself, so none of its lines are kept."""
        manifest = bundle.manifest.model_copy(update={"test": test, "ran_before": []}, deep=True)
        if manifest.failure:
            manifest.failure.message = manifest.failure.message.replace(str(bundle.folder), str(folder))
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(bundle.folder, folder)
        journal = Journal(folder / HISTORY, 0.0, Scrubber())
        for event in _as_if_from(test.partition("::")[0], source, bundle.recorded):
            journal.write(event)
        journal.file.close()
        manifest.events = journal.lines
        write_document(manifest, folder / MANIFEST)
        present(Bundle(folder, manifest))

    def _report(self, finding: Finding, bundle: Bundle, source: str) -> str:
        manifest = bundle.manifest
        message = manifest.failure.message if manifest.failure else ""
        observed = message[max(message.find(finding.symptom.text), 0) :].partition("\nLast seen:")[0].splitlines()
        settings = finding.scenario.overrides.model_dump(exclude_none=True, exclude={"kinds"})
        rate = {
            "confirmed": f"This test failed that way in {CONFIRMATIONS} runs of {CONFIRMATIONS}.",
            "unsteady": "This was seen, but its steps do not bring it about every time.",
            "open": "This was seen, and has not been shrunk or confirmed yet.",
        }
        parts = [
            f"# {_plain(finding.symptom.text.partition(' is broken: ')[2] or finding.symptom.text)}",
            finding.recognition,
            "## Steps",
            f"Take a manager and the workers `one` and `other`{', with ' * bool(settings)}"
            + ", ".join(f"`{name}={value}`" for name, value in settings.items())
            + ".",
            "\n".join(map(_plain, story_of(finding.scenario))),
            "## Expected",
            "Once every fault has ended, each job that fits somewhere runs on one worker, each result has reached the "
            "manager, all quota is back, and nothing was stopped or touched without a cause.",
            "## Observed",
            _fenced("\n".join(observed[:_LINES_QUOTED]), "text"),
            "## Reproduce",
            f"{rate[finding.status]} `{finding.name}/{TIMELINE}` shows one run.",
            _fenced(self.command_for(finding), "sh"),
            _fenced(source.strip(), "python"),
            "## Environment",
            "\n".join(f"- {name}: {_plain(version)}" for name, version in manifest.versions.items()),
            "The apiservers were real, and no container ran.",
        ]
        return "\n\n".join(filter(None, parts)) + "\n"


def _as_if_from(file: str, source: str, events: Sequence[Event]) -> Iterator[Event]:
    """The test that ran had no comments at its top, and another name."""
    lines, shift = source.splitlines(keepends=True), 0
    for event in events:
        if not (isinstance(event, Note) and event.topic in (FUNCTION, LINE, RAISED)):
            yield event
        elif source:
            _, line, code = Place.of(event.text)
            if event.topic == FUNCTION and "def test_" in code:
                shift = len(lines) + 1 - len(code.splitlines()) - line
                code = "".join(lines[line + shift - 1 :])
            yield replace(event, text=str(Place(file, line + shift, code)))


def _plain(text: str) -> str:
    return re.sub(r"([<>\[\]*])", r"\\\1", text)


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, *(len(each) + 1 for each in ["", *re.findall("`+", text)]))
    return f"{fence}{language}\n{text}\n{fence}"
