"""Measures the table in docs/flakes.md: python -m tests.explore.table [RACE...]"""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from harness.bundles.timeline import describe_fault
from harness.explore.hunt import search
from harness.explore.runners import Runners
from harness.explore.shrink import shrink
from harness.explore.trial import Trial
from tests.inner import CASES

SEED = 1


def count(runners, trial, failure=None):
    return sum(each.shows(failure) for each in runners.run([trial] * 20))


@contextmanager
def busy_cores():
    with ExitStack() as stack:
        for _ in range(2):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.kill)
        yield


def row(runners, test):
    plain = count(runners, Trial(test=test))
    outcome = search(runners, [test], runs=50, seed=SEED, say=len)
    if not outcome.found:
        return [f"{plain} of 20", "not found"]
    shrunk = shrink(runners, outcome.found, len).result
    trial = replace(shrunk.trial, evidence=None)
    calm = count(runners, trial, shrunk.failure)
    with busy_cores():
        busy = count(runners, trial, shrunk.failure)
    mended = count(runners, replace(trial, test=test.replace("[racy]", "[mended]")))
    plan = "; ".join(map(describe_fault, trial.faults))
    return [
        f"{plain} of 20",
        outcome.runs,
        len(trial.faults),
        f"{calm} of 20",
        f"{busy} of 20",
        f"{mended} of 20",
        plan,
    ]


def main(races):
    print("| Race | Plain failures | Found in run | Faults | Replayed | With busy cores | Mended fails | Plan |")
    print("|---" * 8 + "|")
    with Runners([str(CASES / "flakes" / "test_races.py"), "--fleet-timeout=2", f"--fleet-seed={SEED}"]) as runners:
        for test in runners.tests:
            race = test.rpartition("::test_")[2].removesuffix("[racy]")
            if test.endswith("[racy]") and (not races or race in races):
                print("|", " | ".join(map(str, [race, *row(runners, test)])), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
