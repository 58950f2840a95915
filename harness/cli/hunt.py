"""`mkharness hunt`."""

import os
import random
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.trials import Jobs, Limit, keep, smallest, start_runners
from harness.errors import InputError


def hunt(
    context: typer.Context,
    test: Annotated[str, typer.Argument(help="A test's id. A file or a folder shares the runs among its tests.")],
    runs: Annotated[int, typer.Option(min=1, help="How many perturbed runs to try.")] = 50,
    out: Annotated[
        Path | None, typer.Option(help="Where plan.json goes. [default: a new folder in fleet-artifacts]")
    ] = None,
    seed: Annotated[
        int | None, typer.Option("--seed", "--fleet-seed", min=0, help="Chooses the perturbations. [default: random]")
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ACTION",
            help="Leave out a kind of fault, such as crash, to look past a bug that you know. Repeatable.",
        ),
    ] = None,
    jobs: Jobs = None,
    limit: Limit = 600,
) -> None:
    """Run a test under delays, conflicts, lost answers and restarts until it fails, and find the fewest that do it.

    Further options go to pytest. Exits with 1 when it has found a failure, with 0 when faults fired and the test
    passed, and with 2 when it could not judge.
    """
    from harness.bundles.bundle import TIMELINE
    from harness.bundles.provenance import replay_command
    from harness.explore.hunt import BUNDLE, PLAN, plan_of, search
    from harness.explore.sampler import ACTIONS
    from harness.explore.shrink import CONFIRMATIONS

    if unknown := [each for each in without or () if each not in ACTIONS]:
        raise InputError("--without", f"a hunt has no fault {unknown[0]!r}; choose from {', '.join(ACTIONS)}")
    seed = random.SystemRandom().randrange(10**6) if seed is None else seed
    out = out or _new_folder()
    nearest = next(each for each in [out, *out.absolute().parents] if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError("--out", f"{nearest} is not a folder that you can write to; give another")
    with start_runners(test, [*context.args, f"--fleet-seed={seed}"], runs=runs, jobs=jobs, limit=limit) as runners:
        typer.echo(f"Hunting with --seed={seed}, {runners.count} at a time.")
        outcome = search(runners, runners.tests, runs=runs, seed=seed, say=typer.echo, without=without or ())
        if not (found := outcome.found):
            typer.echo(f"Found nothing in {outcome.runs} runs, in which {outcome.fired} faults fired.")
            if outcome.untried:
                typer.echo(
                    f"That says nothing about {outcome.untried} of the {len(runners.tests)} tests: they met no fault."
                )
            if (out / PLAN).exists():
                typer.echo(f"{out / PLAN} is from an earlier hunt.")
            return
        is_kept = keep(found, out)  # At once, so that an interrupt loses nothing.
        if shrunk := smallest(runners, found) if outcome.runs else None:
            is_kept = keep(found := shrunk.result, out)
    plan = plan_of(found)
    when = f"in run {outcome.runs}" if outcome.runs else "in its clean run"
    typer.echo(f"\n{plan.test} failed {when}:\n  {plan.failure.headline if plan.failure else ''}")
    typer.echo("\n  ".join(["It fails when:", *plan.story]) if plan.faults else "It needs no fault to fail.")
    if shrunk and shrunk.reproduced < CONFIRMATIONS:
        typer.echo(f"Chance plays a part: that gave the same failure in {shrunk.reproduced} of {CONFIRMATIONS} runs.")
    typer.echo(f"Tested:    {plan.versions['system']}")
    if is_kept:
        typer.echo(f"Timeline:  {out / BUNDLE / TIMELINE}")
        typer.echo(f"Reproduce: {replay_command(out / (PLAN if plan.faults else BUNDLE), plan, Path.cwd())}")
    raise typer.Exit(1)


def _new_folder() -> Path:
    number = 1
    while (folder := Path("fleet-artifacts", f"hunt-{number}")).exists():
        number += 1
    return folder
