"""`mkharness run`."""

import typer

from harness.cli.invocation import ALREADY_IMPORTED, suite_arguments


def run(context: typer.Context) -> None:
    """Run the bundled suites from anywhere. Every argument goes to pytest; `pytest --help` lists them.

    A path such as suites/dispatch picks a part of them.
    """
    import pytest

    raise typer.Exit(pytest.main([ALREADY_IMPORTED, *suite_arguments(context.args)]))
