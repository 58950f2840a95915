"""`mkharness replay`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.trials import Jobs, Limit, keep, smallest, start_runners
from harness.errors import HarnessError, InputError


def replay(
    context: typer.Context,
    location: Annotated[Path, typer.Argument(metavar="PLAN_OR_BUNDLE", help="A plan.json, or a bundle's folder.")],
    times: Annotated[int, typer.Option(min=1, help="How many runs.")] = 5,
    test: Annotated[str | None, typer.Option(help="The test's id, if it has moved or the plan names none.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="If it reproduces, shrink its faults and write the plan and a bundle here.")
    ] = None,
    jobs: Jobs = None,
    limit: Limit = 600,
) -> None:
    """Run a failed test again, under its plan's faults or in its bundle's recorded order.

    Further options go to pytest. Exits with 1 when the same failure came again, with 0 when the test passed
    under the same conditions, and with 2 when it could not judge.
    """
    from harness.bundles.stored_options import harmless, lacking
    from harness.explore.hunt import plan_of
    from harness.explore.replay.attempts import read_source
    from harness.explore.replay.attempts import replay as run_again

    source = read_source(location)
    if not (test := test or source.origin.test):
        raise InputError(location, "is missing; add it, or pass --test", field="test")
    if missing := lacking(source.origin.options, context.args):
        typer.echo(f"warning: the record was made with {shlex.join(missing)}; options that name files must be typed")
    options = [*harmless(source.origin.options), *context.args]
    typer.echo(f"{test}\n{source.method}")
    with start_runners(test, options, runs=times, jobs=jobs, limit=limit) as runners:
        if runners.tests[1:]:
            raise InputError(
                test, f"names {len(runners.tests)} tests; pass one with --test, such as {runners.tests[0]}"
            )
        outcome = run_again(runners, source, runners.tests[0], times=times, say=typer.echo)
        if (same := outcome.same) and out:
            shrunk = smallest(runners, same[-1]) if source.trial.faults else None
            if keep(found := shrunk.result if shrunk else same[-1], out):
                typer.echo("\n  ".join([f"Written to {out}", *plan_of(found).story]))
    if same and same[-1].failure:
        typer.echo(f"\n{same[-1].failure.headline}")
    typer.echo(f"reproduced {len(same)} of {times}")
    if not same and outcome.doubt:
        raise HarnessError(f"could not judge: {outcome.doubt}")
    raise typer.Exit(1 if same else 0)
