"""`mkharness doctor`."""

from typing import Annotated

import typer


def doctor(
    kubernetes: Annotated[
        str | None, typer.Option("--fleet-kubernetes", metavar="VERSION", help="Check this version's binaries.")
    ] = None,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Download the binaries if they are missing or damaged.")
    ] = False,
) -> None:
    """Check binaries, cache, disk, memory, limits and Docker, and say how to put each right.

    Exits with 1 if something would stop a run on the process backend.
    """
    from harness.planes.doctor import check_machine

    healthy = True
    for subject, finding in check_machine(kubernetes, fetch=fetch):
        typer.echo(f"{finding.level:4}  {subject:8}  {finding.text}")
        healthy &= finding.level != "FAIL"
    raise typer.Exit(0 if healthy else 1)
