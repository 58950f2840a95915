"""The `mkharness` command."""

import sys

import typer

from harness.cli.bisect import bisect
from harness.cli.check import check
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
    passing_on = (run, check, up, hunt, replay, bisect, compare)
    for command in (*passing_on, components, doctor):
        # Left to itself, the list of commands would cut each summary off at the line's end.
        summary = str(command.__doc__).partition("\n")[0]
        settings = dict(_PASSES_OPTIONS_ON) if command in passing_on else {}
        app.command(short_help=summary, context_settings=settings, add_help_option=command not in (check, up))(command)
    try:
        app(prog_name="mkharness")
    except (HarnessError, OSError) as error:  # Python's own exit code, 1, would mean a finding.
        print(f"mkharness: {error}", file=sys.stderr)
        sys.exit(2)
