"""`open_fleet`: one fleet, with the checks and the bundle that a test's has, and no pytest."""

import logging
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from harness.bundles.concluding import conclude, outcome_of, remarks
from harness.bundles.recorder import Recorder
from harness.errors import InputError
from harness.fleet.fleet import Fleet
from harness.leaks.check import LeakCheck
from harness.leaks.findings import Findings
from harness.leaks.late_use import LateUseCheck
from harness.lifecycle.host import FleetHost
from harness.lifecycle.opening import run_fleet
from harness.lifecycle.resolving import Resolver
from harness.lifecycle.run import FleetRun
from harness.paths import claim_evidence_folder, remover_of
from harness.settings import OPTIONS, Settings
from harness.systems.spec import FleetSpec
from harness.verdict import Problems, Rank

_SOURCE = "open_fleet"
_warn = logging.getLogger("harness").warning


@contextmanager
def open_fleet(topology: str | Path | None = None, **overrides: Any) -> Iterator[Fleet]:
    """Boot a `Fleet` for a script or a notebook, and remove it when the `with` block ends.

    ```python
    from harness import jobs, open_fleet

    with open_fleet(workers=1, fleet_timeout=60) as fleet:
        job = fleet.submit(jobs.rayjob("train"))
        job.succeed()
        print(job.wait_finished()["status"]["jobStatus"])
    ```

    `topology` is a name or a path. `overrides` are fields of the topology, as `@pytest.mark.fleet` takes them, and
    options under their ini keys, such as `kueue_binary`. `kueue_config` is the field if it is a dict, and else the
    option. A wrong argument raises `InputError` before anything boots.

    Leaving the block makes the checks that end a test, and raises `FleetError` or `InfrastructureError` if a test would
    have failed on them. Any failure leaves a bundle, which a note on the exception names. Ctrl-C gives no verdict.
    """
    spec, problems = _resolve(topology, overrides), Problems()
    callers = (frame.f_globals for frame, _ in traceback.walk_stack(sys._getframe(1)))
    settings, caller = spec.settings, next(each for each in callers if each.get("__name__") != "contextlib")
    script = Path(caller.get("__file__", _SOURCE))
    recorder, remove_artifacts = Recorder(_warn, Path.cwd(), script, ran_before=[]), remover_of(settings.artifacts)
    evidence = partial(claim_evidence_folder, settings.artifacts, script.stem)
    run: FleetRun | None = None
    error: BaseException | None = None
    try:
        with closing(FleetHost(settings)) as host, _checking_leaks(settings, script.name, caller, problems) as checks:
            name, seed, observers = script.name, settings.seed, [recorder, *checks]
            with run_fleet(
                host, spec, name=name, seed=seed, problems=problems, evidence=evidence, observers=observers
            ) as run:
                hook = sys.unraisablehook
                try:
                    yield run.fleet
                except (KeyboardInterrupt, GeneratorExit):
                    raise
                except BaseException as raised:  # Not even sys.exit() gets past the verdict.
                    error = raised
                if sys.unraisablehook is not hook:
                    text = "fleets must close in the reverse order of their opening, or exceptions would go unseen"
                    problems.report(Rank.MISUSE, text)
                run.judge(outcome_of(error), settle=outcome_of(error) == "passed")
                recorder.end(has_failed=outcome_of(error) == "failed")
    except Exception as trouble:
        error = trouble
    except BaseException:
        recorder.finish()
        raise
    ending, _ = conclude(recorder, run, problems, error, script)
    remove_artifacts()
    for line in remarks(problems):
        _warn(line)
    if ending:
        raise ending from ending.__cause__


def _resolve(topology: str | Path | None, overrides: Mapping[str, Any]) -> FleetSpec:
    here, fields, parsed = Path.cwd(), {**overrides, **({} if topology is None else {"topology": topology})}, {}
    for option in OPTIONS:
        is_field = option.key == "kueue_config" and isinstance(fields.get(option.key), Mapping)
        if not is_field and (written := fields.pop(option.key, None)) is not None:
            if option.needs_pytest:
                raise InputError(_SOURCE, "is for a run of pytest; leave it out", field=option.key)
            parsed[option.name] = option.parse(written, f"{_SOURCE}: {option.key}", here)
    resolver = Resolver(Settings.of(parsed, here), [here])
    spec = resolver.resolve(resolver.topology(fields, _SOURCE))
    if error := spec.unread_options():
        raise error
    spec.refuse_unread_settings(_SOURCE)
    return spec


@contextmanager
def _checking_leaks(
    settings: Settings, name: str, caller: Mapping[str, Any], problems: Problems
) -> Iterator[list[LeakCheck]]:
    if settings.leaks != "error":
        problems.waive("leaks", f"fleet_leaks={settings.leaks}")
    if settings.leaks == "off":
        yield []
        return
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe()) if frame.f_code.co_name == "<module>"]
    scripts = ["__main__", *(str(frame.f_globals.get("__name__")) for frame in frames)]
    findings = Findings(name, settings.leaks_allow, problems, _warn if settings.leaks == "warn" else None)
    (late_use := LateUseCheck()).begin(findings, [str(caller.get("__name__")), "__main__"], scripts=scripts)
    check = LeakCheck(late_use, findings)
    try:
        yield [check]
    finally:
        check.conclude()
