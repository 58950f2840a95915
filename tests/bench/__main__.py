"""`make bench`: what a fleet costs, as ratios within one run."""

import argparse
import json
import os
import platform
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from tests.bench.page import page
from tests.bench.released import released
from tests.bench.runs import CASE, fifths, metered, row
from tests.inner import environment
from tests.processes import MKHARNESS


def warm_seconds(options):
    """In a temporary folder of its own, so that the user's warm planes play no part."""
    with TemporaryDirectory() as own:
        try:
            runs = [metered(f"{CASE}rayjob", "--noconftest", "--fleet-warm", *options, TMPDIR=own) for _ in range(6)]
        finally:
            subprocess.run([*MKHARNESS, "warm", "stop"], env=environment(TMPDIR=own), stdout=subprocess.DEVNULL)
    return median(run.seconds for run in runs[1:])


def one_test(options, boot, *, on_kueue):
    # Our conftest loads hypothesis, which is no part of a user's run.
    cold = median(metered(f"{CASE}rayjob", "--noconftest", *options).seconds for _ in range(3))
    yield row("One RayJob test, cold command", cold, "s", boot, "bare boot", None if on_kueue else 1.75)
    yield row("The same, with `--fleet-warm`", warm_seconds(options), "s", cold, "cold", 0.333)
    fresh = median(metered(f"{CASE}nothing", "--fleet-isolation=fresh", *options, rounds=4).took("setup", "teardown"))
    yield row("Fixture, fresh", fresh, "s")
    rewound = median(metered(f"{CASE}nothing", *options, rounds=16).took("setup", "teardown"))
    yield row("Fixture, rewound", rewound, "s", fresh, "fresh", None if on_kueue else 0.1)
    whole = median(metered(f"{CASE}rayjob", *options, rounds=16).took())
    yield row("A whole RayJob test", whole, "s", boot, "bare boot", 1.25 if on_kueue else 0.2)


def links(options, boot, *, on_kueue):
    run = metered(f"{CASE}link")
    for what, target in (("read", 1.5), ("write", 1.5), ("event", None)):
        through, direct = (1000 * run.figure(f"{what} {route}") for route in ("link", "direct"))
        yield row(f"One {what} through a link", through, "ms", direct, "direct", target)


def growth(options, boot, *, on_kueue):
    for what, counts in (("workers", (2, 20)), ("jobs", (20, 200))):
        few, many = (
            metered(f"{CASE}{what}", "-k", f"with_{count}_{what}", "--fleet-timeout=120", *options, rounds=2)
            for count in counts
        )
        measure, of = f"{counts[1]} {what}", f"{counts[0]} {what}"
        yield row(f"{measure}, time", many.took()[0], "s", few.took()[0], of, 12)
        yield row(f"{measure}, memory", many.figure("megabytes"), "MB", few.figure("megabytes"), of, 12)


def pods(options, boot, *, on_kueue):
    few, many = (metered(f"{CASE}pods", "-k", f"with_{count}_pods", *options, rounds=4) for count in (20, 200))
    body = median(many.took("call"))
    yield row("200 pods on 20 nodes, the test's body", body, "s", median(few.took("call")), "20 pods", 12)


def operators(options, real):
    """The two take turns, since a machine's speed drifts."""
    times = [[], []]
    for side in (0, 1, 0, 1):
        times[side] += metered(f"{CASE}rayjob", *options, *real * side, rounds=8).took()
    names = " and ".join(each.split("=")[1] for each in real)
    yield row(f"A whole RayJob test, with the real {names}", median(times[1]), "s", median(times[0]), "stand-ins", 2.5)


def suites(options, boot, *, on_kueue):
    one = metered("--fleet-suites", "suites", "-n0", *options, memory=True)
    yield row(f"The {len(one.lines)} suite tests, 1 worker", one.seconds, "s")
    auto = metered("--fleet-suites", "suites", "-nauto", "--dist=worksteal", *options)
    yield row("The same, as `make e2e` runs them", auto.seconds, "s", 180, "3 minutes", None if on_kueue else 1)
    yield row("Median suite test", median(one.took()), "s", boot, "bare boot")
    yield row("Body of the slowest suite test", max(one.took("call")), "s", boot, "bare boot")
    yield row("Peak memory of one pytest worker", one.peak_mb, "MB", 1400, "1.4 GB", None if on_kueue else 1)


def memory(options, boot, *, on_kueue):
    run = metered(f"{CASE}rayjob", "--meter-gauges", *options, rounds=1000)
    sizes = [line["gauges"]["memory_mb"] for line in run.lines if "gauges" in line]
    medians = [median(each) for each in fifths(sizes)]
    yield row("Memory over 1,000 RayJob tests, in the largest fifth", max(medians), "MB", 1500, "1.5 GB", 1)
    yield row("The same", max(medians), "MB", min(medians), "the smallest fifth", 1.15)
    yield row("The same, at its peak", max(sizes), "MB")


def detectors(options, boot, *, on_kueue):
    """Side by side, since a machine's speed drifts by more than the difference."""

    def quarter(mode):
        return metered("--fleet-suites", "suites", "--fleet-shard=1/4", f"--fleet-leaks={mode}", *options)

    with ThreadPoolExecutor() as threads:
        watched, unwatched = (sum(run.took()) for run in threads.map(quarter, ("error", "off")))
    yield row("A quarter of the suites, with leak detectors", watched, "s", unwatched, "without", 1.1)


PARTS = {each.__name__: each for each in (one_test, released, links, growth, pods, suites, memory, detectors, page)}


def shown(figures):
    ratio = f"{figures['ratio']:.2f} of {figures['of']}" if "ratio" in figures else ""
    target = (
        figures["target"] and f"{figures['target']:g}: {'met' if figures['ratio'] <= figures['target'] else 'missed'}"
    )
    return f"| {figures['measure']} | {figures['value']:.4g} {figures['unit']} | {ratio} | {target or ''} |"


def main():
    parser = argparse.ArgumentParser(
        prog="make bench", description="Other options, such as --kueue-binary, make a second table on that system."
    )
    parser.add_argument("--parts", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument(
        "--second-parts", default="one_test,released", help="those for the second table; default: %(default)s"
    )
    parser.add_argument("--json", type=Path, default=Path("fleet-artifacts/bench.json"), help="default: %(default)s")
    parser.add_argument("--operator", action="append", default=[], help="adds a row with these to the last table")
    given, options = parser.parse_known_args()
    if unknown := {*given.parts.split(","), *given.second_parts.split(",")} - PARTS.keys():
        parser.error(f"{min(unknown)!r} is not a part; choose from {', '.join(PARTS)}")

    gib = psutil.virtual_memory().total / 2**30
    report = {"machine": f"{os.cpu_count()} cores, {gib:.0f} GiB, {platform.machine()}", "systems": {}}
    given.json.parent.mkdir(parents=True, exist_ok=True)
    metered(f"{CASE}nothing")  # Fills the caches.
    boot = metered(f"{CASE}boot", rounds=5).figure("seconds")
    report["bare_boot_seconds"] = round(boot, 3)
    print(f"{report['machine']}. The bare boot of three planes takes {boot:.2f} s.")
    for own, parts in [([], given.parts), (options, given.second_parts)][: 1 + bool(options)]:
        system = metered(f"{CASE}nothing", *own).lines[0]["fleet_system"]
        rows = report["systems"].setdefault(system, [])
        print(f"\n| On {system} | Value | Ratio | Target |\n|---|---|---|---|")
        measures = [PARTS[name](own, boot, on_kueue=system.startswith("Kueue")) for name in parts.split(",")]
        if given.operator and own == options:
            measures.append(operators(own, [f"--operator={each}" for each in given.operator]))
        for figures in chain(*measures):
            rows.append(figures)
            print(shown(figures), flush=True)
            given.json.write_text(json.dumps(report, indent=2))
    print(f"\nAlso in {given.json}")


if __name__ == "__main__":
    main()
