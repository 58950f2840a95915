"""`mkharness bisect`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.invocation import names_bundled_suite, suite_arguments
from harness.errors import InputError


def bisect(
    context: typer.Context,
    test: Annotated[str, typer.Argument(help="The failing test's id, or its name.")],
    location: Annotated[
        Path,
        typer.Option(
            "--from", "--fleet-artifacts", help="The failing run's artifacts folder, or one order record in it."
        ),
    ] = Path("fleet-artifacts"),
) -> None:
    """For a test that passes alone and fails after others, find the earlier tests that break it.

    Run it in the tests' folder. Further options go to pytest; those that name files or programs must be typed.
    Exits with 0 when it has found them, and with 1 when the order does not explain the failure.
    """
    from harness.bundles.stored_options import harmless, lacking
    from harness.explore.bisect import NotReproducedError, fails_after, find_suspects, selection, smallest_cause

    suspects = find_suspects(test, location)
    if missing := lacking(suspects.arguments, context.args):
        problem = f"the run had {shlex.join(missing)}, and no program or file is taken from a record"
        raise InputError(suspects.source, f"{problem}; add that to this command if you trust it")
    is_bundled = "--fleet-suites" in suspects.arguments and all(map(names_bundled_suite, suspects.files))
    tests = suite_arguments(suspects.files) if is_bundled else selection(suspects, Path.cwd())
    recorded = harmless(suspects.arguments)
    typer.echo(f"{suspects.test} failed after {_tests(len(suspects.earlier))} in its process ({suspects.source})")

    def breaks(earlier: tuple[str, ...]) -> bool:
        failed = fails_after(suspects, earlier, [*tests, *recorded, *context.args])
        typer.echo(f"  {f'after {_tests(len(earlier))}' if earlier else 'alone'}: {'fails' if failed else 'passes'}")
        return failed

    try:
        cause = smallest_cause(suspects.earlier, breaks)
    except NotReproducedError as reason:
        typer.echo(f"{suspects.test}: {reason}")
        flags = {each.partition("=")[0] for each in suspects.arguments if each.startswith("-") and each not in recorded}
        if unused := sorted(flags - {"--rootdir", "--fleet-suites", "--fleet-seed", "--fleet-artifacts"}):
            typer.echo(f"The run also had {', '.join(unused)}; add any that matter to this command.")
        raise typer.Exit(1) from None
    typer.echo(f"It is broken by {_tests(len(cause))}, of which none can be left out:")
    for each in cause:
        typer.echo(f"  {each}")


def _tests(count: int) -> str:
    return "1 test" if count == 1 else f"{count} tests"
