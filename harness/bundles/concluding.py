"""The end of a fleet that ran outside pytest: its verdict, its bundle, and what else there is to say."""

import traceback
from pathlib import Path

from harness.bundles.bundle import TIMELINE, Bundle
from harness.bundles.recorder import Recorder
from harness.errors import FleetError, InfrastructureError, UnavailableError
from harness.lifecycle.run import FleetRun, Outcome
from harness.verdict import Problems, Rank, decide


def conclude(
    recorder: Recorder, run: FleetRun | None, problems: Problems, error: BaseException | None, script: Path
) -> tuple[BaseException | None, Bundle | None]:
    """Once the fleet has closed. `error` is what ended its body. Gives what is to be raised, and the bundle."""
    if isinstance(error, InfrastructureError):
        problems.report(Rank.INFRASTRUCTURE, str(error))
    is_own = outcome_of(error) == "failed" and not isinstance(error, FleetError)
    verdict = decide(
        problems.standing(), "".join(traceback.format_exception(error)) if is_own else "", problems.refusals
    )
    if verdict and run:
        verdict.args = (run.scrubber.text(str(verdict)),)
    bundle = None
    if (error := verdict or error) and outcome_of(error) == "failed" and (bundle := recorder.fail(error, script)):
        error.add_note(f"Timeline: {bundle.folder / TIMELINE}")
    recorder.finish()
    return error, bundle


def remarks(problems: Problems) -> list[str]:
    waived = [f"a check was waived: {check}: {reason}" for check, reason in problems.waivers.items()]
    return [*waived, *problems.refusals, *problems.told_departures()]


def outcome_of(error: BaseException | None) -> Outcome:
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return "passed"
    return "been skipped" if isinstance(error, UnavailableError) else "failed"
