"""Finding the earlier tests that make a later one fail."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.bundles.stored_options import joined
from harness.errors import HarnessError, InputError
from harness.explore.order import REPLAY_OPTION, Order, read_order, records_in
from harness.machine.process import tail_of
from harness.machine.workspace import Workspace


class NotReproducedError(HarnessError):
    """The order of the tests does not explain the failure."""


@dataclass(frozen=True)
class Suspects:
    test: str
    earlier: list[str]
    """What ran before it in the same process."""
    order: Order
    source: Path

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(each.partition("::")[0] for each in [*self.earlier, self.test]))

    @property
    def arguments(self) -> list[str]:
        return list(joined(self.order.arguments))


def find_suspects(test: str, location: Path) -> Suspects:
    """From a record, or from the newest in an artifacts folder in which the test failed after others."""
    failed: dict[str, None] = {}
    for path in [location] if location.is_file() else records_in(location):
        order = read_order(path)
        matches = [each for each in order.failed if each == test]
        matches = matches or [each for each in order.failed if each.endswith((f"::{test}", f"/{test}"))]
        if len(matches) > 1:
            raise InputError(path, f"{test} could be any of {', '.join(matches)}; give the whole id")
        if matches and (earlier := order.before(matches[0])):
            return Suspects(matches[0], earlier, order, path)
        failed.update(dict.fromkeys(each for each in order.failed if order.before(each)))
    remedy = (
        f"these did: {', '.join(list(failed)[:5])}"
        if failed
        else "run the tests until it fails, or point --from at that run's artifacts"
    )
    raise InputError(location, f"no recorded run has {test} failing after other tests; {remedy}")


def smallest_cause(earlier: Sequence[str], breaks: Callable[[tuple[str, ...]], bool]) -> list[str]:
    """Tests, in their order, that break the later one and of which none can be left out."""
    breaks = cache(breaks)
    if breaks(()):
        raise NotReproducedError("it fails alone too, so no earlier test is to blame")
    kept, parts = tuple(earlier), 2
    if not breaks(kept):
        raise NotReproducedError("it passes in the recorded order, so it depends on timing or chance and not on order")
    while len(kept) > 1:
        cuts = [(len(kept) * n // parts, len(kept) * (n + 1) // parts) for n in range(parts)]
        if part := next(filter(breaks, (kept[start:end] for start, end in cuts)), None):
            kept, parts = part, 2
        elif rest := next(filter(breaks, (kept[:start] + kept[end:] for start, end in cuts)), None):
            kept, parts = rest, max(parts - 1, 2)
        elif parts < len(kept):
            parts = min(parts * 2, len(kept))
        else:
            break
    return list(kept)


def selection(suspects: Suspects, here: Path) -> list[str]:
    """The arguments that collect the suspects. A record can name only files below `here` that did not come with it."""
    artifacts = suspects.source.resolve().parent.parent

    def is_ours(file: Path) -> bool:
        came_with_it = file.is_relative_to(artifacts) and not here.is_relative_to(artifacts)
        return file.is_file() and file.is_relative_to(here) and not came_with_it

    # A test's id starts at pytest's root, which is an option's value or lies above one of the arguments.
    named = [Path(os.path.normpath(here / each.removeprefix("--rootdir="))) for each in reversed(suspects.arguments)]
    for root in dict.fromkeys(folder for each in [*named, here] for folder in [each, *each.parents]):
        with suppress(OSError, ValueError):
            if all(map(is_ours, files := [Path(os.path.normpath(root / each)) for each in suspects.files])):
                return [f"--rootdir={root}", *map(str, files)]
    problem = f"its tests, such as {suspects.test}, are not all below {here}"
    raise InputError(suspects.source, f"{problem}; run this in the folder that holds them, or record a new run")


def fails_after(suspects: Suspects, earlier: Sequence[str], arguments: Sequence[str]) -> bool:
    """Run only these tests and then the failing one, in one new process. `arguments` are pytest's, and collect them."""
    order, tests = suspects.order, [*earlier, suspects.test]
    with closing(Workspace()) as workspace:
        folder, log = workspace.folder, workspace.folder / "pytest.log"
        (folder / "tests.json").write_text(json.dumps(tests), "utf-8")
        command = [
            *(sys.executable, "-m", "pytest", f"--basetemp={folder / 'tmp'}", *arguments),
            f"{REPLAY_OPTION}={folder / 'tests.json'}",
            f"--fleet-artifacts={folder}",
            f"--fleet-seed={order.seed}",
            f"--junitxml={folder / 'report.xml'}",
            "--maxfail=0",
            *(["-n0"] if order.distributed else []),
        ]
        workspace.spawn("pytest", command, log=log, environment=os.environ, cwd=Path.cwd()).wait()
        trial = next(map(read_order, records_in(folder)), None)
        if trial is None or list(trial.workers.values()) != [tests]:
            problem = "the recorded command no longer runs these tests; add the options that they need, or record anew"
            raise InputError(suspects.source, f"{problem}\n{tail_of(log)}")
    # A test that leaks is in error at its teardown even alone, which is not the failure that is being traced.
    return trial.failed.get(suspects.test) == order.failed[suspects.test]
