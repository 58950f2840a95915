"""`mkharness explore`."""

import argparse
import random
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from harness.cli.fleet_options import parse
from harness.errors import HarnessError, InputError

if TYPE_CHECKING:
    from harness.explore.scenarios.exploring import Exploration

_MOST_MINUTES, _MOST_JOBS = 7 * 24 * 60, 64
_SECONDS_BETWEEN_LINES = 30


def explore(context: typer.Context) -> None:
    """Make up scenarios of jobs, outages and faults, and write a test for each failure that they find.

    Exits with 0, with 1 for findings, and with 2 for bad input or if nothing could be judged.
    """
    parser = argparse.ArgumentParser("mkharness explore", description=explore.__doc__, allow_abbrev=False)
    parser.add_argument("topology", nargs="?", help="a topology's name or path")
    parser.add_argument("--minutes", type=float, default=10, metavar="M", help="for how long (default: %(default)s)")
    parser.add_argument("--seed", type=int, metavar="N", help="what the choices derive from (default: random)")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("fleet-artifacts", "explore"),
        metavar="DIR",
        help="where the tests go; the same folder resumes (default: %(default)s)",
    )
    parser.add_argument(
        "--jobs", "-n", type=int, metavar="N", help="runs at a time (default: as cores and memory allow)"
    )
    settings, given = parse(parser, context.args)
    if not 0 < given.minutes <= _MOST_MINUTES:
        raise InputError("--minutes", f"give a number above 0, and up to {_MOST_MINUTES}")
    if given.jobs is not None and not 1 <= given.jobs <= _MOST_JOBS:
        raise InputError("--jobs", f"give a number from 1 to {_MOST_JOBS}")
    from harness.explore.scenarios import exploring
    from harness.lifecycle.resolving import Resolver

    spec = Resolver(settings, [Path.cwd()]).default
    if error := spec.unread_options():
        raise error
    spec.refuse_unread_settings("mkharness explore")
    seeds = [given.seed, given.fleet_seed and settings.seed, random.SystemRandom().randrange(10**6)]
    seed, screen = next(each for each in seeds if each is not None), _Screen()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result = exploring.explore(
        spec, given.out, seconds=60 * given.minutes, seed=seed, jobs=given.jobs, say=screen.say, show=screen.show
    )
    screen.say("\n".join(_summary(result, spec.label)))
    if result.trouble and not result.journal.findings:
        raise HarnessError(result.trouble)
    raise typer.Exit(int(bool(result.journal.findings)))


class _Screen:
    """On a terminal the progress line is written over. Elsewhere there is one now and then."""

    def __init__(self) -> None:
        self._clear = "\r\x1b[K" * sys.stdout.isatty()
        self._shown = time.monotonic()

    def say(self, text: str) -> None:
        print(f"{self._clear}{text}", flush=True)

    def show(self, text: str) -> None:
        if self._clear or time.monotonic() - self._shown >= _SECONDS_BETWEEN_LINES:
            self._shown = time.monotonic()
            print(f"{self._clear}{text}", end="" if self._clear else "\n", flush=True)


def _summary(result: "Exploration", system: str) -> list[str]:
    journal = result.journal
    effort = f"{journal.runs} runs and {len(journal.coverage.states)} states"
    lines = [f"\n{len(journal.findings)} findings on {system}, in {effort}."]
    states = {"confirmed": "", "unsteady": "It does not fail every time. ", "open": "Not confirmed yet. "}
    for each in sorted(journal.findings, key=lambda it: (it.status != "confirmed", bool(it.known))):
        lines += ["", each.symptom.text[:300], *[f"  {each.recognition}"] * bool(each.known)]
        lines += [f"  Also: {gist}" for gist in dict(each.alike) if gist != each.symptom.gist]
        lines += [f"  {states[each.status]}Seen in {each.seen} scenarios.", f"  {result.folder.command_for(each)}"]
    return [*lines, *result.remarks, *[f"warning: {result.trouble}"] * bool(result.trouble and journal.findings)]
