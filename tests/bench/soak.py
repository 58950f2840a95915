"""`make soak`: the suites, shuffled and repeated, with both cores loaded for the middle third."""

import argparse
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.bench.runs import fifths
from tests.explore.table import busy_cores
from tests.inner import ROOT

SUITES = ["--fleet-suites", "suites"]


def soak(figures, rounds, options):
    command = [sys.executable, "-m", "pytest", "-q", *SUITES, "-p", "tests.bench.meter", f"--meter-rounds={rounds}"]
    listing = subprocess.run([*command, *options, "--collect-only"], cwd=ROOT, capture_output=True, text=True)
    total = listing.stdout.count("::")
    figures.touch()
    metering = [f"--meter={figures}", "--meter-gauges", "--fleet-shuffle", "-n2", "--dist=worksteal"]
    with subprocess.Popen([*command, *metering, *options], cwd=ROOT) as run:

        def wait_for(share):
            while run.poll() is None and figures.read_text().count("\n") < share * total:
                with suppress(subprocess.TimeoutExpired):
                    run.wait(1)

        wait_for(1 / 3)
        with busy_cores():
            wait_for(2 / 3)
    return run.returncode


def main():
    parser = argparse.ArgumentParser(prog="make soak", description="Other options go to pytest.")
    parser.add_argument("--rounds", type=int, default=5, help="how often each test runs; default: %(default)s")
    given, options = parser.parse_known_args()
    with TemporaryDirectory() as folder:
        code = soak(figures := Path(folder, "figures"), given.rounds, options)
        lines = [json.loads(each) for each in figures.read_text().splitlines()]
    print("\nFor each pytest worker, the median of each fifth of its tests:")
    for process in dict.fromkeys(line["process"] for line in lines):
        own = [line for line in lines if line["process"] == process]
        gauges = [line["gauges"] for line in own if "gauges" in line]
        parts = fifths(gauges)
        print(f"{len(own)} tests")
        for name in gauges[0] if all(parts) else ():
            print(f"  {name:12}", *(f"{median(each[name] for each in fifth):8.1f}" for fifth in parts))
    sys.exit(code)


if __name__ == "__main__":
    main()
