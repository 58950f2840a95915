"""Finding state that the reconcilers of several clusters share, from its effects alone, and so in any language."""

from harness.errors import InputError
from harness.fleet.fleet import Fleet
from harness.leaks.canaries.events import follow_events
from harness.leaks.canaries.planting import KINDS, Canaries
from harness.leaks.canaries.sizes import compare_sizes
from harness.verdict import Rank

_REMEDY = "Keep each cluster's client on its own reconciler, and never in a package or global variable."


def run_canaries(fleet: Fleet, kind: str) -> None:
    """Check that each cluster's reconciler of `kind` works from its own cluster, whatever language it is written in.

    ```python
    import pytest

    from harness import run_canaries


    @pytest.mark.fleet(operators=False)
    def test_no_state_is_shared(fleet):
        run_canaries(fleet, "RayJob")
    ```

    `kind` is `RayJob`, `RayService` or `TrainJob`. The controller must write a Workload for each such job, as Kueue
    does, and the topology needs `operators: false`. Call it once for each kind.

    Shared state is a finding, which names the clusters: it raises `FleetError`, and fails the test. A controller that
    writes no Workload, with no sign that state is shared, gets a `WaitTimeoutError`, and one that miscounts an
    `AssertionError`.
    """
    __tracebackhide__ = True
    if kind not in KINDS:
        raise InputError("the canaries", f"there are none for {kind!r:.80}; use {', '.join(KINDS)}", field="kind")
    if fleet._spec.topology.operators:
        raise InputError("the canaries", "an operator would replace what they plant; set `operators: false`")
    fleet.require(kind)
    canaries = Canaries(fleet, kind)
    if found := follow_events(canaries) or compare_sizes(canaries):
        pairs = ", and between ".join(dict.fromkeys(f"{each.cluster} and {each.other}" for each in found))
        headline = f"shared state: the {kind} reconcilers share state between {pairs}"
        fleet._faults.problems.report(Rank.LEAK, "\n".join([headline, *(f"  {each.proof}" for each in found), _REMEDY]))
        fleet._waiter.raise_findings()
