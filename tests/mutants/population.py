"""The code that mutants are drawn from. docs/mutants.md gives the reasons."""

import random

from tests.mutants.mutations import mutants_of

REFERENCE = "harness/systems/reference"
WHOLE_FILES = (
    "dispatch_step.py",
    "dispatcher.py",
    "lifecycle.py",
    "nomination.py",
    "preemption.py",
    "remotes.py",
    "workers.py",
    "workloads.py",
)
FUNCTIONS = {
    "clusters.py": ("configured_clusters",),
    "job_controller.py": (
        "watches",
        "reconcile",
        "_note_job",
        "_finish_if_orphaned",
        "_reconcile",
        "_bring_into_line",
        "_follow",
        "_stop",
        "_unlocked",
    ),
    "new_workloads.py": ("workload_key",),
    "scheduler.py": ("_preempt_for",),
}


def population(root):
    found = []
    for name in sorted([*WHOLE_FILES, *FUNCTIONS]):
        mutants = mutants_of(f"{REFERENCE}/{name}", (root / REFERENCE / name).read_text())
        if missing := set(FUNCTIONS.get(name, ())) - {each.function for each in mutants}:
            raise LookupError(f"{REFERENCE}/{name} has no function {min(missing)}; correct FUNCTIONS in {__file__}")
        found += [each for each in mutants if name in WHOLE_FILES or each.function in FUNCTIONS[name]]
    return found


def drawn(mutants, seed):
    """All of them, in the order in which this seed draws them."""
    return random.Random(seed).sample(mutants, len(mutants))
