"""Running a test again as a plan or a bundle says."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import HarnessError, InputError
from harness.flakes.bundle import MANIFEST, TIMELINE, Bundle, find_bundle
from harness.flakes.failure import ENDED_ABRUPTLY
from harness.flakes.formats import Failure, Origin, Plan, read_document
from harness.flakes.hunt import PLAN
from harness.flakes.recorder import present
from harness.flakes.runners import Runners
from harness.flakes.script import script_of
from harness.flakes.story import tell
from harness.flakes.trial import Result, Trial

_DIVERGENCES_SHOWN = 3


@dataclass(frozen=True)
class Source:
    origin: Origin
    trial: Trial
    method: str
    """How it will be replayed, in words."""


def read_source(location: Path) -> Source:
    """A plan, a hunt's folder, a bundle, or a folder with one bundle below it."""
    if (location / PLAN).is_file():
        location /= PLAN
    if location.name == MANIFEST or location.is_dir():
        return _from_bundle(find_bundle(location if location.is_dir() else location.parent))
    plan = read_document(Plan, location)
    method = "\n  ".join(["Applying the plan:", *map(tell, plan.faults)]) if plan.faults else "The plan has no faults."
    return Source(plan, Trial(test=plan.test, faults=tuple(plan.faults), seed=plan.seed), method)


def _from_bundle(bundle: Bundle) -> Source:
    manifest, steps = bundle.manifest, script_of(bundle)
    if manifest.outcome == "unfinished" and not (bundle.folder / TIMELINE).exists():
        with suppress(OSError):
            present(bundle)
    origin = manifest.model_copy(update={"failure": manifest.failure or Failure(signature=ENDED_ABRUPTLY, message="")})
    trial = Trial(test=manifest.test, seed=manifest.seed)
    if manifest.outcome == "passed":
        raise InputError(bundle.folder, "is of a test that passed; give the bundle of one that failed")
    if manifest.plan:
        method = "\n  ".join(["Applying the faults that the run had:", *map(tell, manifest.plan)])
        return Source(origin, replace(trial, faults=tuple(manifest.plan)), method)
    method = f"Enforcing the recorded order of {len(steps)} requests and watch events."
    return Source(origin, replace(trial, order=bundle.folder.absolute()), method)


def replay(runners: Runners, source: Source, test: str, *, times: int, say: Callable[[str], None]) -> list[Result]:
    """The runs that failed in the same way."""
    same, expected = [], source.origin.failure
    for number, result in enumerate(runners.run([replace(source.trial, test=test)] * times), start=1):
        if result.bundle is None:
            raise HarnessError(f"{test} was skipped: {result.skip_reason}")
        manifest = result.bundle.manifest
        for name, then in source.origin.versions.items() if number == 1 else ():
            if (now := manifest.versions.get(name)) != then:
                say(f"warning: {name} was {then} in the record, and is {now} here")
        if result.shows(expected):
            same.append(result)
            say(f"run {number} of {times}: reproduced")
        elif result.failure:
            say(f"run {number} of {times}: failed in another way: {result.failure.headline}")
        else:
            say(f"run {number} of {times}: passed")
        for fault in [each for each in result.trial.faults if each not in result.fired]:
            say(f"  never fired: {tell(fault)}")
        for divergence in manifest.divergence[:_DIVERGENCES_SHOWN]:
            say(f"  diverged: {divergence}")
        if more := manifest.divergence[_DIVERGENCES_SHOWN:]:
            say(f"  diverged {len(more)} more times")
    return same
