"""What `hunt` and `replay` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.invocation import names_bundled_suite, suite_arguments
from harness.errors import HarnessError, InputError

if TYPE_CHECKING:
    from harness.explore.runners import Runners
    from harness.explore.shrink import Shrunk
    from harness.explore.trial import Result

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-n", min=1, max=64, help="Runs at a time. [default: as cores and memory allow]"),
]
Limit = Annotated[float, typer.Option(min=1, help="Seconds after which a run counts as hung, and is stopped.")]

# Booting clusters for one more runner costs as much as several runs on warm ones.
_RUNS_PER_RUNNER = 5


def start_runners(test: str, options: Sequence[str], *, runs: int, jobs: int | None, limit: float) -> "Runners":
    from harness.explore.runners import Runners
    from harness.machine.capacity import capacity

    arguments = suite_arguments([test, *options]) if names_bundled_suite(test) else [test, *options]
    # One to a core, as for the heaviest clusters: a starved runner would make failures of its own.
    machine = capacity()
    count = jobs or max(1, min(machine.cores, machine.workers(upstream_crds=True), runs // _RUNS_PER_RUNNER))
    runners = Runners(arguments, count, limit=limit)
    if not runners.tests:
        with runners:
            raise InputError(test, "names no test that uses the `fleet` fixture; give one, such as path::test[id]")
    return runners


def keep(found: "Result", out: Path) -> bool:
    """Write a finding to `out`. If that fails it is printed, since it may not be found again."""
    from harness.bundles.formats import document_text
    from harness.explore.hunt import plan_of, save

    try:
        save(found, out)
    except (OSError, HarnessError) as error:
        typer.echo(f"warning: the finding could not be written to {out}: {error}. Keep this as a plan.json:")
        typer.echo(document_text(plan_of(found)))
        return False
    return True


def smallest(runners: "Runners", found: "Result") -> "Shrunk | None":
    """None if the trials could not go on, which does not undo the finding."""
    from harness.explore.shrink import shrink

    try:
        return shrink(runners, found, typer.echo)
    except (OSError, HarnessError) as error:
        typer.echo(f"warning: the faults could not be shrunk: {error}")
        return None
