"""`mkharness check`."""

import argparse
from pathlib import Path

import typer

from harness.cli.fleet_options import parse
from harness.documents import write_whole


def check(context: typer.Context) -> None:
    """Try a configuration with no test code: boot it, and send jobs through every queue.

    Exits with 0, with 1 for findings, and with 2 for bad input.
    """
    parser = argparse.ArgumentParser("mkharness check", description=check.__doc__, allow_abbrev=False)
    parser.add_argument("topology", help="a topology's name or path")
    parser.add_argument(
        "--sample", action="append", type=Path, default=[], metavar="PATH", help="a job to send too; repeatable"
    )
    parser.add_argument("--junitxml", "--junit", type=Path, metavar="FILE", help="write the report as JUnit XML")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the report as JSON")
    settings, given = parse(parser, context.args)
    from harness.checking import run

    # An earlier run's green report must not outlive a run that could not judge.
    for path in filter(None, (given.junitxml, given.json)):
        path.unlink(missing_ok=True)
    report = run.check(settings, given.sample)
    typer.echo(report.as_text())
    for path, form in ((given.junitxml, report.as_junit), (given.json, report.as_json)):
        if path:
            write_whole(path, form())
    raise typer.Exit(int(bool(report.findings)))
