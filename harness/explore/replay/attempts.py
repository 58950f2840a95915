"""Running a test again as a plan or a bundle says."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle, islice, zip_longest
from pathlib import Path

from harness.bundles.bundle import TIMELINE, Bundle, find_bundle
from harness.bundles.formats import Failure, Manifest, Origin, Plan, read_plan_or_manifest
from harness.bundles.page.presenting import present
from harness.bundles.signature import ENDED_ABRUPTLY
from harness.bundles.stored_options import lacking
from harness.bundles.timeline import describe_fault
from harness.errors import HarnessError, InputError
from harness.explore.hunt import PLAN
from harness.explore.manners import EXACT, MANNERS
from harness.explore.replay.matcher import script_of
from harness.explore.runners import Runners
from harness.explore.trial import Result, Trial
from harness.links.faults import Fault
from harness.paths import MANIFEST
from harness.systems.report_names import options_to_reproduce

_DIVERGENCES_SHOWN = 3


@dataclass(frozen=True)
class Source:
    origin: Origin
    trial: Trial
    method: str
    """How it will be replayed, in words."""
    idle: tuple[Fault, ...] = ()
    """The faults that need not fire, since the record does not say that they did."""


@dataclass(frozen=True)
class Replayed:
    same: list[Result]
    """The runs that failed in the same way."""
    doubt: str
    """If none did, why that does not show the failure to be gone. Empty if it does."""


def read_source(location: Path) -> Source:
    """A plan, a hunt's folder, a bundle, or a folder with one bundle below it."""
    if (location / PLAN).is_file():
        location /= PLAN
    if location.name == MANIFEST or location.is_dir():
        return _from_bundle(find_bundle(location if location.is_dir() else location.parent))
    plan = read_plan_or_manifest(Plan, location)
    method = (
        "\n  ".join(["Applying the plan:", *map(describe_fault, plan.faults)])
        if plan.faults
        else "The plan has no faults."
    )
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
        method = "\n  ".join(["Applying the faults that the run had:", *map(describe_fault, manifest.plan)])
        idle = tuple(each for each, hits in zip_longest(manifest.plan, manifest.plan_hits) if not hits)
        return Source(origin, replace(trial, faults=tuple(manifest.plan)), method, idle)
    method = f"Enforcing the recorded order of {len(steps)} requests and watch events."
    return Source(origin, replace(trial, order=bundle.folder.absolute()), method)


def replay(runners: Runners, source: Source, test: str, *, times: int, say: Callable[[str], None]) -> Replayed:
    results: list[Result] = []
    missing: list[str] = []
    expected = source.origin.failure

    def trials() -> Iterator[Trial]:
        for next_manner in islice(cycle(MANNERS if source.trial.order else [EXACT]), times):
            manner = next((each.trial.manner for each in results if each.shows(expected)), next_manner)
            yield replace(source.trial, test=test, manner=manner)

    for number, result in enumerate(runners.run(trials()), start=1):
        if result.bundle is None:
            raise HarnessError(f"{test} was skipped: {result.skip_reason}")
        results.append(result)
        manifest = result.bundle.manifest
        missing = lacking(source.origin.options, manifest.options)
        _require_same_system(source.origin, manifest, missing)
        for name, then in source.origin.versions.items() if number == 1 else ():
            if (now := manifest.versions.get(name)) != then:
                say(f"warning: {name} was {then} in the record, and is {now} here")
        run = f"run {number} of {times}" + ("" if result.trial.manner == EXACT else f", {result.trial.manner.words}")
        if result.shows(expected):
            say(f"{run}: reproduced")
        elif result.failure:
            say(f"{run}: failed in another way: {result.failure.headline}")
        else:
            say(f"{run}: passed")
        for fault in [each for each in result.trial.faults if each not in result.fired]:
            say(f"  never fired: {describe_fault(fault)}")
        for divergence in manifest.divergence[:_DIVERGENCES_SHOWN]:
            say(f"  diverged: {divergence}")
        if more := manifest.divergence[_DIVERGENCES_SHOWN:]:
            say(f"  diverged {len(more)} more times")
    return Replayed([each for each in results if each.shows(expected)], _doubt(source, results, missing))


def _require_same_system(origin: Origin, manifest: Manifest, missing: list[str]) -> None:
    then, now = origin.versions.get("system", ""), manifest.versions["system"]
    if options := options_to_reproduce(then, now):
        remedy = shlex.join(missing) or options
        raise HarnessError(f"the record is of {then}, and this run tests {now}; add {remedy}")


def _doubt(source: Source, results: list[Result], missing: list[str]) -> str:
    def had_its_faults(result: Result) -> bool:
        faults = result.trial.faults
        return not faults or (bool(result.fired) and all(each in (*result.fired, *source.idle) for each in faults))

    if failed := [each.failure for each in results if each.failure]:
        return f"{len(failed)} of {len(results)} runs failed in another way, such as: {failed[0].headline}"
    if missing:
        return f"the record was made with {shlex.join(missing)}, and these runs were not; add that"
    if not any(map(had_its_faults, results)):
        return "in no run did all of the faults fire; hunt again, or correct the plan"
    return ""
