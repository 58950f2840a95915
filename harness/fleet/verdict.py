"""Checking the invariants at the end of a test."""

from harness.errors import FleetError, InputError, WaitTimeoutError
from harness.fleet.crew import DEFAULT_ORIGIN
from harness.fleet.rig import Rig
from harness.fleet.topology import Topology
from harness.history.invariant import Invariant, Timeline, Violation
from harness.history.invariants import BUILT_IN
from harness.jobs.registry import Kinds
from harness.kube.objects import dig

SKIP_ALL = "all"


def check_invariants(rig: Rig, kinds: Kinds, *, can_settle: bool) -> None:
    """`can_settle` is false when a controller is down, so that nothing can be expected to be cleaned up."""
    __tracebackhide__ = True
    topology, skipped = rig.topology, rig.topology.skip_invariants
    invariants = [each for each in (*BUILT_IN, *topology.invariants) if not {SKIP_ALL, name_of(each)} & {*skipped}]
    configured = dig(rig.systems[topology.manager.name].config, "multiKueue.origin", DEFAULT_ORIGIN)
    found: list[tuple[Invariant, Violation]] = []

    def is_decided() -> bool:
        timeline = Timeline(
            changes=rig.history.changes(),
            manager=topology.manager.name,
            workers=[each.name for each in topology.workers],
            origin=topology.origin or configured,
            kinds=kinds,
        )
        violations = [(each, violation) for each in invariants for violation in each(timeline)]
        lasting = [each for each in violations if not each[1].may_clear]
        found[:] = lasting or (violations if can_settle else [])
        return bool(lasting) or not found

    try:
        rig.waiter.eventually(is_decided)
    except WaitTimeoutError:
        if not found:
            raise
    if found:
        invariant, violation = found[0]
        proof = [f"  {change.time - rig.history.started:7.3f} s  {change}" for change in violation.evidence]
        headline = f"invariant {name_of(invariant)} is broken: {violation.message}"
        raise FleetError("\n".join([headline, *proof, *([f"... and {len(found) - 1} more"] if found[1:] else [])]))


def check_skipped_names(topology: Topology, source: str) -> None:
    known = [SKIP_ALL, *(name_of(each) for each in (*BUILT_IN, *topology.invariants))]
    if unknown := [name for name in topology.skip_invariants if name not in known]:
        problem = f"{unknown[0]!r} is not an invariant; choose from {', '.join(known)}"
        raise InputError(source, problem, field="skip_invariants")


def name_of(invariant: Invariant) -> str:
    return getattr(invariant, "__name__", type(invariant).__name__)
