"""Finding the earlier tests that make a later one fail."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.errors import HarnessError, InputError
from harness.flakes.order import REPLAY_OPTION, Order, read_order, records_in


class NotReproducedError(HarnessError):
    """The order of the tests does not explain the failure."""


@dataclass(frozen=True)
class Suspects:
    test: str
    earlier: list[str]
    """What ran before it in the same process."""
    order: Order
    source: Path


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


def fails_after(suspects: Suspects, earlier: Sequence[str], options: Sequence[str] = ()) -> bool:
    """Repeat the recorded command in one new process, with only these tests and then the failing one."""
    order, tests = suspects.order, [*earlier, suspects.test]
    with tempfile.TemporaryDirectory(prefix="mkharness-bisect-") as name:
        folder = Path(name)
        (folder / "tests.json").write_text(json.dumps(tests), "utf-8")
        overrides = [
            *options,
            f"{REPLAY_OPTION}={folder / 'tests.json'}",
            f"--fleet-artifacts={folder}",
            f"--fleet-seed={order.seed}",
            f"--junitxml={folder / 'report.xml'}",
            "--maxfail=0",
            *(["-n0"] if order.distributed else []),
        ]
        end = order.arguments.index("--") if "--" in order.arguments else len(order.arguments)
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *order.arguments[:end], *overrides, *order.arguments[end:]],
            cwd=order.folder if Path(order.folder).is_dir() else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        trial = next(map(read_order, records_in(folder)), None)
    if trial is None or list(trial.workers.values()) != [tests]:
        output = "\n".join((done.stdout + done.stderr).splitlines()[-20:])
        raise InputError(
            suspects.source, f"the recorded command no longer runs these tests; record a new run\n{output}"
        )
    # A test that leaks is in error at its teardown even alone, which is not the failure that is being traced.
    return trial.failed.get(suspects.test) == order.failed[suspects.test]
