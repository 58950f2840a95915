"""`make mutants`: break the reference in small ways, and count how often the suites notice."""

import argparse
import os
import signal
import sys
import time
from contextlib import ExitStack, closing
from fnmatch import fnmatchcase

from harness.machine.workspace import Workspace
from tests.inner import ROOT
from tests.mutants.campaign import judge_all, measure
from tests.mutants.exploring import explore
from tests.mutants.judging import Fate
from tests.mutants.population import drawn, population
from tests.mutants.protocol import CannotJudge
from tests.mutants.runner import Runner, copy_project


def above_zero(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def arguments():
    parser = argparse.ArgumentParser(prog="make mutants", description="Other options go to pytest.", allow_abbrev=False)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="the same seed draws the same mutants; default: %(default)s")
    add("--count", type=above_zero, help="how many to draw; default: 20, or with --only, all that it matches")
    add("--only", action="append", metavar="PATTERN", help="draw from the names that match, as in 'remotes.py:*:drop'")
    add("--list", action="store_true", help="show the mutants that would be drawn first, and run nothing")
    add("--jobs", type=above_zero, default=2 * os.cpu_count(), help="mutants at a time; default: two to a core")
    add("--timeout", type=above_zero, default=15, help="seconds that a wait may take; default: %(default)s")
    add("--explore", type=above_zero, metavar="MINUTES", help="in place of the suites, explore each for so long")
    return parser.parse_known_args()


def candidates_for(given, root):
    """The mutants in the order of the draw, and how many of them to judge."""
    mutants = population(root)
    for pattern in given.only or ():
        if not any(fnmatchcase(each.name, pattern) for each in mutants):
            raise CannotJudge(f"--only: no mutant is named {pattern!r}; --list --only '*' shows their names")
    chosen = [each for each in mutants if any(fnmatchcase(each.name, pattern) for pattern in given.only or ["*"])]
    count = given.count or (len(chosen) if given.only else 20)
    if count > len(chosen):
        raise CannotJudge(f"--count: there are only {len(chosen)} mutants to draw from")
    return drawn(chosen, given.seed), count


def run(given, options, stack):
    workspace = stack.enter_context(closing(Workspace()))
    # Taken once, so that an edit during the run changes nothing.
    snapshot = copy_project(ROOT, workspace.new_folder("snapshot"))
    candidates, count = candidates_for(given, snapshot)
    if given.list:
        for mutant in candidates[:count]:
            print(mutant.name, mutant.diff(), sep="\n", end="\n\n")
        return
    started = time.monotonic()

    def say(text):
        print(f"{time.monotonic() - started:5.0f} s  {text}\n", end="", flush=True)

    def announce(mutant, verdict):
        say(f"{verdict.fate.value:12} {mutant.name}  {verdict.why}")

    say(f"drawing {count} of {len(candidates)} mutants with seed {given.seed}")
    verdicts = {}
    if given.explore:
        if options:
            raise CannotJudge(f"--explore runs no suite, so it has no use for {options[0]}")
        for mutant in candidates:
            announce(mutant, verdict := explore(workspace, snapshot, mutant, given.explore, given.seed))
            if verdict.fate is not Fate.CANNOT_START:
                verdicts[mutant] = verdict
            if len(verdicts) == count:
                break
    else:
        runners = [stack.enter_context(closing(Runner(workspace, snapshot, options))) for _ in range(given.jobs)]
        baseline = measure(runners, given.timeout)
        say(f"{len(baseline)} tests pass unmutated")
        verdicts = judge_all(runners, candidates, count, baseline, given.timeout, announce)
    if len(verdicts) < (given.count or 1):
        raise CannotJudge(f"only {len(verdicts)} of the {len(candidates)} mutants can start")
    survivors = {mutant: verdict for mutant, verdict in verdicts.items() if verdict.fate is Fate.SURVIVED}
    for mutant, verdict in survivors.items():
        print(f"\nSurvivor {mutant.name}: {verdict.why}\n{mutant.diff()}")
    print(f"\n{len(verdicts)} mutants: {len(verdicts) - len(survivors)} killed, {len(survivors)} survived")


def main():
    given, options = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            run(given, options, stack)
    except CannotJudge as error:
        sys.exit(f"make mutants: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
