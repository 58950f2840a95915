"""`mkharness up`."""

import os
from typing import Annotated

import typer

from harness.cli.invocation import ALREADY_IMPORTED


def up(
    context: typer.Context,
    topology: Annotated[str | None, typer.Argument(help="A topology's name or path. It comes first.")] = None,
) -> None:
    """Start a fleet to explore with kubectl, until Ctrl-C.

    It takes the options of a test run, such as --kueue-binary and --fleet-kubernetes.
    """
    import pytest

    from harness.plugin.live import Live

    first = [] if topology is None else [topology if topology.startswith("-") else f"--fleet-topology={topology}"]
    live = Live()
    # pytest only reads the options, so that they mean here what they mean to a test.
    alone = ["-c", os.devnull, "--rootdir=.", "--noconftest", "--capture=no", "-p", "no:cacheprovider"]
    raise typer.Exit(pytest.main([ALREADY_IMPORTED, *alone, *first, *context.args], plugins=[live]))
