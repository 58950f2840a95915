"""`mkharness bisect`."""

from pathlib import Path
from typing import Annotated

import typer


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

    It repeats the recorded pytest command, with any further options that you give here.
    Exits with 0 when it has found them, and with 1 when the order does not explain the failure.
    """
    from harness.flakes.bisect import NotReproducedError, fails_after, find_suspects, smallest_cause

    suspects = find_suspects(test, location)
    typer.echo(f"{suspects.test} failed after {_tests(len(suspects.earlier))} in its process ({suspects.source})")

    def breaks(earlier: tuple[str, ...]) -> bool:
        failed = fails_after(suspects, earlier, context.args)
        typer.echo(f"  {f'after {_tests(len(earlier))}' if earlier else 'alone'}: {'fails' if failed else 'passes'}")
        return failed

    try:
        cause = smallest_cause(suspects.earlier, breaks)
    except NotReproducedError as reason:
        typer.echo(f"{suspects.test}: {reason}")
        raise typer.Exit(1) from None
    typer.echo(f"It is broken by {_tests(len(cause))}, of which none can be left out:")
    for each in cause:
        typer.echo(f"  {each}")


def _tests(count: int) -> str:
    return "1 test" if count == 1 else f"{count} tests"
