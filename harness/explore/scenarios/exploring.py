"""One run of `mkharness explore`, from its folder's lock to its last words."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from filelock import FileLock, Timeout

from harness.bundles.recorder import never_fatal
from harness.errors import HarnessError, InputError
from harness.explore.runners import Runners
from harness.explore.scenarios.beginnings import Beginnings
from harness.explore.scenarios.campaign import Campaign
from harness.explore.scenarios.findings import Findings
from harness.explore.scenarios.journal import Journal, read_journal, write_journal
from harness.explore.scenarios.runs import Runs
from harness.explore.scenarios.writing import Folder
from harness.machine.capacity import GIB_PER_WORKER, capacity
from harness.paths import bundled_root, clusters_folder, shortened
from harness.systems.spec import FleetSpec
from harness.topology.topology import find_topology

_SAVE_EVERY = 10.0
# Less than the suites need, since all scenarios share one set of planes.
_GIB_PER_RUNNER_ON_KUEUE = 3.0


@dataclass
class Exploration:
    journal: Journal
    folder: Folder
    judged: int = 0
    remarks: tuple[str, ...] = ()
    """Why it says less than it might."""
    trouble: str = ""
    """Why it cannot be taken for a pass."""


def explore(
    spec: FleetSpec,
    out: Path,
    *,
    seconds: float,
    seed: int,
    jobs: int | None,
    say: Callable[[str], None],
    show: Callable[[str], None],
) -> Exploration:
    """`say` is for what should stay on the screen, and `show` for the progress line. Ctrl-C only ends it early."""
    began, here, topology = time.monotonic(), Path.cwd(), _topology_of(spec)
    options = [
        each for each in spec.settings.recorded(here) if not each.startswith(("--fleet-topology=", "--fleet-seed="))
    ]
    with _locked(out):
        journal = read_journal(out, f"{spec.label}, with the topology {Path(topology).name}")
        beginnings = Beginnings(spec, journal, seed)
        folder = Folder(out, spec.label, topology, options, _roots_of(spec))
        result, states = Exploration(journal, folder), len(journal.coverage.states)
        count = jobs or _runners_for(spec, seconds)
        say(f"Exploring {spec.label} with --seed={seed}, {count} at a time, into {shortened(out.absolute(), here)}.")
        campaign, saved = None, began
        try:
            with ExitStack() as stack:
                stack.callback(write_journal, out, journal)
                runners = stack.enter_context(
                    Runners([*_neutral_arguments(), *options, f"--fleet-topology={topology}"], count)
                )
                findings = Findings(journal.findings, folder, spec.manager.version, say)
                campaign = Campaign(
                    Runs(runners, topology), journal, findings, beginnings.next, began + seconds - time.monotonic()
                )
                while (now := time.monotonic()) < campaign.deadline or not campaign.judged + campaign.unjudged:
                    # One more after each run, since clusters that boot together starve each other.
                    if campaign.step(min(count, capacity().cores + campaign.judged)) and now - saved > _SAVE_EVERY:
                        write_journal(out, journal)
                        saved = now
                    show(_progress(journal, states, max(campaign.deadline - now, 0)))
        except KeyboardInterrupt:
            result.remarks = ("It was interrupted. Give the same --out to go on.",)
        except (HarnessError, OSError) as error:
            result.trouble = str(error)
        with never_fatal(say):
            if journal.findings:
                result.remarks += (f"Findings: {folder.write_index(journal.findings)}",)
    if campaign:
        result.judged = campaign.judged
        if campaign.unjudged:
            result.remarks += (
                f"{campaign.unjudged} runs could not be judged, the last because: {campaign.why_unjudged}",
            )
    if not result.trouble and not (campaign and campaign.with_a_running_job):
        result.trouble = (
            "no job ran on a worker in any scenario, so nothing was judged; try `mkharness check`, or more --minutes"
        )
    return result


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError("--out", f"another exploration is using {out}; give another folder") from None
    except OSError as error:
        raise InputError(
            "--out", f"{out} is no folder that you can write to ({error.strerror}); give another"
        ) from None
    with lock:
        yield


def _topology_of(spec: FleetSpec) -> str | Path:
    """A name only if it is that of a bundled one, which every folder can find."""
    path = find_topology(spec.settings.topology, [Path.cwd()], "--fleet-topology").resolve()
    return path.stem if path.parent == clusters_folder().resolve() else path


def _roots_of(spec: FleetSpec) -> list[Path]:
    """The folders that the user's Python controllers were imported from, if not installed."""
    factories = [getattr(each.factory, "func", each.factory) for each in spec.topology.reconcilers if each.factory]
    packages = {each.__module__.partition(".")[0] for each in factories} - {"harness"}
    folders = dict.fromkeys(Path(each).resolve() for each in ["", *os.getenv("PYTHONPATH", "").split(os.pathsep)])
    return [each for each in folders if any(PathFinder.find_spec(name, [str(each)]) for name in packages)]


def _neutral_arguments() -> list[str]:
    """As for `check` and `exec`, no project's ini file or conftest.py applies. The folder has no tests."""
    root = bundled_root()
    return ["-c", str(root / "suites" / "pytest.ini"), "--noconftest", "-p", "no:cacheprovider", str(root / "clusters")]


def _runners_for(spec: FleetSpec, seconds: float) -> int:
    """A scenario mostly waits, and the longer the slower its system is. A short run could not repay many boots."""
    machine, is_slow = capacity(), spec.quiet.look >= 1
    room = int(machine.free_gib / (_GIB_PER_RUNNER_ON_KUEUE if is_slow else GIB_PER_WORKER))
    return max(1, min(machine.cores * (4 if is_slow else 2), room, max(machine.cores, int(seconds / 30))))


def _progress(journal: Journal, earlier_states: int, left: float) -> str:
    states, findings = len(journal.coverage.states), journal.findings
    written = sum(each.status == "confirmed" for each in findings)
    return (
        f"{journal.runs} runs, {states - earlier_states} new states, {len(findings)} findings ({written} with a test), "
        f"{int(left) // 60}:{int(left) % 60:02} left"
    )
