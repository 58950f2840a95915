"""`mkharness exec`."""

import argparse
import signal
import sys
from pathlib import Path

import typer

from harness.cli.fleet_options import parse
from harness.errors import InputError

_USAGE = "mkharness exec [TOPOLOGY] [options] -- COMMAND [ARGUMENT...]"


def execute(context: typer.Context) -> None:
    """Run any program on a private fleet, with KUBECONFIG and MKHARNESS_CONTROL set.

    Exits as the command does. If that passes, it exits with 1 for a finding, and with 2 if there is no verdict.
    """
    parser = argparse.ArgumentParser("mkharness exec", _USAGE, execute.__doc__, allow_abbrev=False)
    parser.add_argument("topology", nargs="?", help="a topology's name or path")
    parser.add_argument(
        "--as",
        dest="client",
        default="test",
        metavar="NAME[@CLUSTER]",
        help="act as this controller, whose writes the invariants judge",
    )
    if not context.obj and not {"-h", "--help"} & set(context.args):
        raise InputError("exec", f"there is no command after `--`; write {_USAGE}")
    settings, given = parse(parser, context.args)
    from harness.control import executing
    from harness.control.command import CannotRunError
    from harness.lifecycle.resolving import Resolver

    spec = Resolver(settings, [Path.cwd()]).default
    if error := spec.unread_options():
        raise error
    try:
        status = executing.execute(spec, context.obj, given.client, _tell)
    except CannotRunError as failure:
        _tell(str(failure))
        status = failure.status
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    raise typer.Exit(status)


def _tell(text: str) -> None:
    print(f"mkharness: {text}", file=sys.stderr, flush=True)
