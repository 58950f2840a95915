"""The parts of `make bench` that run the first release beside this checkout."""

import argparse
import subprocess
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness.downloads.releases import kueue_release
from tests.bench.runs import CASE, metered, row
from tests.inner import ROOT

COMMIT = "e0969ca"


@contextmanager
def checkout():
    with TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "x"], cwd=folder, input=archive, check=True)
        yield Path(folder)


def as_it_took_them(options):
    """It could not fetch a Kueue."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--kueue")
    given, others = parser.parse_known_args(options)
    if not given.kueue:
        return others
    release = kueue_release(given.kueue, "--kueue")
    manifests = [f"--fleet-manifests={each}" for each in (release.manifests, *release.operators)]
    return [*others, f"--kueue-binary={release.binary}", *manifests]


def released(options, boot, *, on_kueue):
    with checkout() as old:
        old_options = as_it_took_them(options)

        def both(*arguments, rounds=1):
            return (
                metered(*arguments, *options, rounds=rounds),
                metered(*arguments, *old_options, rounds=rounds, root=old),
            )

        both(f"{CASE}nothing")  # Fills the caches.
        if on_kueue:
            (only_ray := old / "only-ray.yaml").write_text("{version: 1, kinds: [RayJob]}")
            for topology, which in (("default", ""), (only_ray, " with `kinds: [RayJob]`")):
                runs = both(f"{CASE}rayjob", "-nauto", f"--fleet-topology={topology}", rounds=40)
                now, then = (run.seconds for run in runs)
                yield row(f"40 whole RayJob tests{which}, with `-n auto`", now, "s", then, f"`{COMMIT}`", 0.5)
            return
        turns = zip(*(both(f"{CASE}rayjob", rounds=16) for _ in range(2)), strict=True)
        now, then = (median(seconds for run in runs for seconds in run.took()) for runs in turns)
        yield row("A whole RayJob test", now, "s", then, f"`{COMMIT}`", 1)
        now, then = (run.figure("call") for run in both(f"{CASE}jobs", "-k", "with_200_jobs", "--fleet-timeout=120"))
        yield row("The body of a test with 200 jobs", now, "s", then, f"`{COMMIT}`", 0.4)
