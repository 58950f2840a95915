"""Each job that fits somewhere runs."""

from collections import Counter
from collections.abc import Iterator

from harness.history.invariant_types import Violation
from harness.history.progress.room import has_room
from harness.history.progress.standing import Placed, Standing
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, dig, is_terminating, name_of

_REFUSALS = (400, 403, 422)
_TIMES_REFUSED = 3


def job_runs(standing: Standing) -> Iterator[Violation]:
    for placed in standing.jobs:
        if placed.kind.outcome(placed.job) or placed.kind.is_on_hold(placed.job):
            continue
        if problem := _obstacle(standing, placed) if standing.dispatcher else _unplaced(placed):
            message = f"{placed.life.last.key} {problem}{refusal(standing, placed)}"
            yield Violation(message, placed.evidence, may_clear=True)


def refusal(standing: Standing, placed: Placed) -> str:
    """A write that is refused again and again usually names the cause."""
    names = (name_of(placed.job), dig(placed.workload, "metadata.name"))
    writes = [each for each in standing.timeline.requests if each.is_write and each.name in names]
    times = Counter(each.message for each in writes)
    for last in {(each.client, each.cluster, each.resource, each.subresource): each for each in writes}.values():
        if last.code in _REFUSALS and times[last.message] >= _TIMES_REFUSED:
            return f", and {last.cluster} keeps refusing {last.client}: {' '.join(last.message.split())}"
    return ""


def _unplaced(placed: Placed) -> str:
    has_ended = any(placed.kind.outcome(each) for each in placed.copies.values())
    is_blocked = placed.namesakes or placed.kind.is_suspended(placed.job)
    return "" if placed.running_on or has_ended or is_blocked else "runs on no worker"


def _obstacle(standing: Standing, placed: Placed) -> str:
    workload, check = placed.workload, standing.multikueue_check(placed.workload)
    if not workload or not placed.workload_life:
        return "has no Workload"
    if is_terminating(workload):
        return "has a Workload that is never deleted"
    if is_true(workload, "Finished"):
        return f"has not ended, but its Workload has finished as {_reason(workload, 'Finished')}"
    if check.get("state") == "Rejected" or "Rejected" in check.get("message", ""):
        return f"was rejected: {check.get('message')}"
    if not kueue.has_quota(workload):
        return _unreserved(standing, placed)
    if standing.dispatcher and placed.chosen and placed.chosen not in standing.workers_for(workload):
        return ""  # The lost-worker timeout may be running.
    if is_true(workload, "Evicted") or not workload["spec"].get("active", True) or check.get("state") == "Retry":
        shown = "active" if placed.kind.is_active(placed.job) else "idle"
        there = "a copy that runs" if placed.running_on else "a stopped copy" if placed.copies else "no copy"
        return f"keeps its quota in an eviction that never ends: it shows as {shown}, and has {there}"
    if placed.workload_life not in standing.sent:
        return ""
    return _admitted(standing, placed) if is_true(workload, "Admitted") else _unadmitted(standing, placed, check)


def _unreserved(standing: Standing, placed: Placed) -> str:
    workload = placed.workload
    if not placed.kind.is_suspended(placed.job):
        return "has no quota on the manager, but is not suspended"
    is_waiting = workload["spec"].get("active", True) and not dig(workload, "status.requeueState.requeueAt")
    if is_waiting and has_room(standing, standing.manager, workload):
        return "fits the manager's queue, but gets no quota there"
    return ""


def _unadmitted(standing: Standing, placed: Placed, check: Obj) -> str:
    workload = placed.workload
    if any(each["state"] != "Ready" for each in dig(workload, "status.admissionChecks", []) if each != check):
        return ""
    if check.get("state") == "Ready":
        return "has passed every check, but is not admitted"
    usable = [each for each in standing.workers_for(workload) if each not in placed.namesakes]
    rooms = {each: has_room(standing, each, workload) for each in usable}
    for worker in placed.namesakes & placed.offers.keys():
        if is_true(placed.offers[worker], "Admitted") and any(rooms.values()):
            return f"stays with {worker}, which has another job of its name, though another worker has room"
    for worker in [each for each in usable if each in placed.offers]:
        offer = placed.offers[worker]
        if is_true(offer, "Finished"):
            return f"is never admitted or retried, though {worker} has finished it as {_reason(offer, 'Finished')}"
        if is_true(offer, "Admitted"):
            return f"is admitted by {worker}, but never by the manager"
        if rooms[worker] and not kueue.has_quota(offer):
            return f"fits {worker}, where its Workload gets no quota"
    nominated = dig(workload, "status.nominatedClusterNames", [])
    # The incremental dispatcher widens its choice only every five minutes.
    is_for_all = standing.dispatcher == kueue.ALL_AT_ONCE or (
        standing.dispatcher == kueue.INCREMENTAL and not nominated
    )
    for worker in [each for each in usable if is_for_all or each in nominated]:
        if worker not in placed.offers and rooms[worker] is not False:
            return f"is never offered to {worker}, which has room"
    return ""


def _admitted(standing: Standing, placed: Placed) -> str:
    worker = placed.chosen
    copy, offer = placed.copies.get(worker), placed.offers.get(worker)
    if not worker:
        return "" if placed.running_on else "is admitted, but names no worker and runs on none"
    if copy and (placed.kind.outcome(copy) or worker in placed.running_on) and is_true(offer, "Admitted"):
        return ""
    if worker in placed.namesakes:
        has_another = any(
            has_room(standing, each, placed.workload)
            for each in {*standing.workers_for(placed.workload)} - placed.namesakes
        )
        return f"stays with {worker}, which has another job of its name, though another worker has room" * has_another
    state = "no copy" if not copy else "a copy that runs" if worker in placed.running_on else "a copy that does not run"
    return f"stays admitted on {worker}, which has {state} and {_offer_state(offer)}"


def _offer_state(offer: Obj | None) -> str:
    if not offer:
        return "no Workload"
    if is_true(offer, "Finished"):
        return f"a Workload that has finished as {_reason(offer, 'Finished')}"
    state = "being deleted" if is_terminating(offer) else "evicted" if is_true(offer, "Evicted") else ""
    return f"a Workload that is {state or ('admitted' if is_true(offer, 'Admitted') else 'not admitted')}"


def _reason(workload: Obj, type: str) -> str:
    return str(dig(condition(workload, type), "reason"))
