"""The `mkharness` command."""

import sys

import typer

from harness.cli.bisect import bisect
from harness.cli.compare import compare
from harness.cli.components import components
from harness.cli.doctor import doctor
from harness.cli.hunt import hunt
from harness.cli.replay import replay
from harness.cli.run import run
from harness.cli.up import up
from harness.errors import HarnessError

_PASSES_OPTIONS_ON = (("allow_extra_args", True), ("ignore_unknown_options", True))


def main() -> None:
    app = typer.Typer(
        help="Test MultiKueue, and multi-cluster controllers of your own, on real control planes.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for command in (run, up, hunt, replay, bisect, compare):
        app.command(context_settings=dict(_PASSES_OPTIONS_ON))(command)
    for plain in (components, doctor):
        app.command()(plain)
    try:
        app(prog_name="mkharness")
    except HarnessError as error:
        print(f"mkharness: {error}", file=sys.stderr)
        sys.exit(2)
