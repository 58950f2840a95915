"""Searching for faults under which a test fails."""

import itertools
import random
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.flakes.bundle import MANIFEST, Bundle
from harness.flakes.formats import Origin, Plan, write_document
from harness.flakes.perturbations import Deck
from harness.flakes.recorder import present
from harness.flakes.runners import Runners
from harness.flakes.story import tell
from harness.flakes.trial import Result, Trial

PLAN = "plan.json"
BUNDLE = "bundle"


@dataclass(frozen=True)
class Search:
    found: Result | None
    runs: int
    """The perturbed ones, up to the one that failed."""
    fired: int = 0
    """How many faults took effect in them."""


def search(
    runners: Runners,
    tests: list[str],
    *,
    runs: int,
    seed: int,
    say: Callable[[str], None],
    without: Collection[str] = (),
) -> Search:
    """Run each test clean, and then in turn under perturbations, `runs` times in all or until one fails."""
    if len(tests) > runs:
        say(f"{runs} runs cover only {runs} of the {len(tests)} tests; raise --runs for all")
        tests = random.Random(seed).sample(tests, runs)
    decks: dict[str, Deck] = {}
    for clean in runners.run(Trial(test=test) for test in tests):
        test = clean.trial.test
        if clean.bundle is None:
            say(f"skipped: {test}: {clean.skip_reason}")
        elif clean.failure:
            return Search(clean, 0)
        else:
            decks[test] = Deck(clean.bundle, seed, without=without)
            say(f"clean run passed, and offers {len(decks[test])} perturbations: {test}")
            shutil.rmtree(clean.bundle.folder)
    if not (usable := [test for test in tests if decks.get(test)]):
        raise HarnessError("there is nothing to perturb: each test was skipped, or made no request in its body")

    def trials() -> Iterator[Trial]:
        for test in itertools.islice(itertools.cycle(usable), runs):
            yield Trial(test=test, faults=decks[test].deal())

    fired = 0
    for number, result in enumerate(runners.run(trials()), start=1):
        fired += len(result.fired)
        outcome = "FAILED" if result.failure else "passed" if result.bundle else "skipped"
        which = f": {result.trial.test}" if tests[1:] else ""
        say(f"run {number} of {runs}: {outcome}, {len(result.fired)} of {len(result.trial.faults)} faults fired{which}")
        if result.failure:
            return Search(result, number, fired)
        if result.bundle:
            decks[result.trial.test].learn(result.bundle)
            shutil.rmtree(result.bundle.folder)
    return Search(None, runs, fired)


def save(result: Result, out: Path) -> Plan:
    """Write the plan of a failed trial, and its bundle, in place of those of an earlier hunt."""
    assert result.bundle
    manifest, faults = result.bundle.manifest, list(result.trial.faults)
    if manifest.failure:
        manifest.failure.message = manifest.failure.message.replace(str(result.bundle.folder), str(out / BUNDLE))
    origin = {name: getattr(manifest, name) for name in Origin.model_fields}
    plan = Plan(**origin, story=[tell(each) for each in faults], faults=faults)
    out.mkdir(parents=True, exist_ok=True)
    write_document(plan, out / PLAN)
    if (out / BUNDLE / MANIFEST).exists():
        shutil.rmtree(out / BUNDLE)
    shutil.copytree(result.bundle.folder, out / BUNDLE, dirs_exist_ok=True)
    write_document(manifest, out / BUNDLE / MANIFEST)
    present(Bundle(out / BUNDLE, manifest))
    return plan
