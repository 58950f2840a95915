"""The `mkharness` command."""

import sys

import typer

from harness.cli.bisect import bisect
from harness.cli.check import check
from harness.cli.compare import compare
from harness.cli.components import components
from harness.cli.doctor import doctor
from harness.cli.exec import execute
from harness.cli.explore import explore
from harness.cli.hunt import hunt
from harness.cli.page import page
from harness.cli.replay import replay
from harness.cli.run import run
from harness.cli.up import up
from harness.cli.warm import warm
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
    passing_on = (run, check, up, execute, explore, hunt, replay, bisect, compare)
    for command in (*passing_on, page, components, warm, doctor):
        # Left to itself, the list of commands would cut each summary off at the line's end.
        summary = str(command.__doc__).partition("\n")[0]
        settings = dict(_PASSES_OPTIONS_ON) if command in passing_on else {}
        name, has_own_help = "exec" if command is execute else None, command in (check, up, execute, explore)
        app.command(name, short_help=summary, context_settings=settings, add_help_option=not has_own_help)(command)
    arguments, after_dashes = sys.argv[1:], []
    if arguments[:1] == ["exec"] and "--" in arguments:  # typer would drop the dashes, and keep no trace of them.
        arguments, after_dashes = arguments[: (at := arguments.index("--"))], sys.argv[at + 2 :]
    try:
        app(arguments, prog_name="mkharness", obj=after_dashes)
    except (HarnessError, OSError) as error:  # Python's own exit code, 1, would mean a finding.
        print(f"mkharness: {error}", file=sys.stderr)
        sys.exit(2)
