"""Searching for faults under which a test fails."""

import itertools
import random
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.bundles.bundle import Bundle
from harness.bundles.formats import Origin, Plan, write_document
from harness.bundles.page.presenting import present
from harness.bundles.timeline import describe_fault
from harness.errors import HarnessError
from harness.explore.runners import Runners
from harness.explore.sampler import FaultSampler
from harness.explore.trial import Result, Trial
from harness.paths import MANIFEST

PLAN = "plan.json"
BUNDLE = "bundle"


@dataclass(frozen=True)
class Search:
    found: Result | None
    runs: int
    """The perturbed ones, up to the one that failed."""
    fired: int = 0
    """How many faults took effect in them."""
    untried: int = 0
    """How many of the tests met no fault."""


def search(
    runners: Runners,
    tests: list[str],
    *,
    runs: int,
    seed: int,
    say: Callable[[str], None],
    without: Collection[str] = (),
) -> Search:
    """Run each test clean, and then in turn under perturbations, `runs` times in all or until one fails.

    It raises if finding nothing would mean nothing.
    """
    untried = set(tests)
    if len(tests) > runs:
        say(f"{runs} runs cover only {runs} of the {len(tests)} tests; raise --runs for all")
        tests = random.Random(seed).sample(tests, runs)
    samplers: dict[str, FaultSampler] = {}
    for clean in runners.run(Trial(test=test) for test in tests):
        test = clean.trial.test
        if clean.bundle is None:
            say(f"skipped: {test}: {clean.skip_reason}")
        elif clean.failure:
            return Search(clean, 0)
        else:
            samplers[test] = FaultSampler(clean.bundle, seed, without=without)
            say(f"clean run passed, and offers {len(samplers[test])} perturbations: {test}")
            shutil.rmtree(clean.bundle.folder)
    if not (usable := [test for test in tests if samplers.get(test)]):
        raise HarnessError("there is nothing to perturb: each test was skipped, or made no request in its body")

    def trials() -> Iterator[Trial]:
        for test in itertools.islice(itertools.cycle(usable), runs):
            yield Trial(test=test, faults=samplers[test].sample())

    fired, skipped = 0, []
    for number, result in enumerate(runners.run(trials()), start=1):
        which = f": {result.trial.test}" if tests[1:] else ""
        if result.bundle is None:
            say(f"run {number} of {runs}: skipped{which}")
            skipped.append(result)
            continue
        fired += len(result.fired)
        outcome = "FAILED" if result.failure else "passed"
        say(f"run {number} of {runs}: {outcome}, {len(result.fired)} of {len(result.trial.faults)} faults fired{which}")
        if result.failure:
            return Search(result, number, fired)
        if result.fired:
            untried.discard(result.trial.test)
        samplers[result.trial.test].learn(result.bundle)
        shutil.rmtree(result.bundle.folder)
    if skipped:
        example = f"{skipped[0].trial.test}: {skipped[0].skip_reason}"
        raise HarnessError(f"could not judge {len(skipped)} runs, of tests that pass with no fault, such as {example}")
    if not fired:
        raise HarnessError(f"could not judge: no fault fired in {runs} runs; raise --runs")
    return Search(None, runs, fired, len(untried))


def plan_of(result: Result) -> Plan:
    assert result.bundle
    origin = {name: getattr(result.bundle.manifest, name) for name in Origin.model_fields}
    return Plan(
        **origin, story=[describe_fault(each) for each in result.trial.faults], faults=list(result.trial.faults)
    )


def save(result: Result, out: Path) -> None:
    """Write the plan of a failed trial, and its bundle, in place of those of an earlier hunt."""
    assert result.bundle
    manifest = result.bundle.manifest
    if manifest.failure:
        manifest.failure.message = manifest.failure.message.replace(str(result.bundle.folder), str(out / BUNDLE))
    write_document(plan_of(result), out / PLAN)
    if (out / BUNDLE / MANIFEST).exists():
        shutil.rmtree(out / BUNDLE)
    shutil.copytree(result.bundle.folder, out / BUNDLE, dirs_exist_ok=True)
    write_document(manifest, out / BUNDLE / MANIFEST)
    present(Bundle(out / BUNDLE, manifest))
