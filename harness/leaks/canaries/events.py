"""Whether each cluster's events are acted on with that cluster's client.

A reconciler that looks a job up in another cluster's cache finds nothing, sends nothing and writes nothing. A slow or
an idle one looks the same, so silence proves nothing: it only starts the experiment of `namesakes`.
"""

from contextlib import suppress

from harness.errors import WaitTimeoutError
from harness.leaks.canaries.namesakes import Namesakes
from harness.leaks.canaries.planting import NOT_SHOWN, Canaries, Evidence, Planted

# Either changes only when the experiment starts, and never what it concludes.
_PATIENCE = 2.0
_SHARE_FOR_STARTING = 1 / 3
# One may be spoilt by a controller that is still catching up.
_ATTEMPTS = 3


def follow_events(canaries: Canaries) -> list[Evidence]:
    __tracebackhide__ = True
    fleet = canaries.fleet
    alone = [canaries.plant(each, canaries.job(f"only-{number}")) for number, each in enumerate(fleet.clusters)]

    def unserved() -> list[Planted]:
        served = {each.job for each in canaries.written()}
        return [each for each in alone if each not in served]

    with suppress(WaitTimeoutError):
        canaries.until(lambda: unserved() != alone, fleet._waiter.timeout * _SHARE_FOR_STARTING)
        canaries.until(lambda: not unserved(), _PATIENCE)
    found: dict[Planted, Evidence] = {}
    timeout: float | None = None
    try:
        for attempt, job in enumerate(alone * _ATTEMPTS):
            if job not in found and job in unserved() and not canaries.misplaced() and fleet.workers:
                working = [each.cluster for each in alone if each not in unserved()]
                if evidence := Namesakes(canaries, job, working, attempt).run():
                    found[job] = evidence
    except WaitTimeoutError:
        timeout = 0  # The controller has had its time.
    if not found:
        with suppress(WaitTimeoutError):
            canaries.until(lambda: not unserved() or bool(canaries.misplaced()), timeout)
    proven = [*found.values(), *canaries.misplaced()]
    if not proven and (silent := unserved()):
        headline = f"timed out waiting for the Workload of a {canaries.kind} on {', '.join(e.cluster for e in silent)}"
        doubt = f"{NOT_SHOWN}: the controller may be slow or stuck, or may ignore such jobs."
        lines = [headline, *(f"  {canaries.silence(each)}" for each in silent), doubt]
        raise WaitTimeoutError("\n".join([*lines, fleet._waiter.last_seen()]))
    return proven
