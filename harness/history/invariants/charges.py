"""What a Workload really takes from its queue, whatever its admission says."""

from fractions import Fraction

from harness.history.invariants.cohorts import Quotas
from harness.jobs.kind import JobKind
from harness.jobs.kinds.batch_job import BatchJob
from harness.jobs.usage import Amounts, largest, parse_amounts, pod_set_usage, total
from harness.kube import kueue
from harness.kube.objects import Obj, dig


def charge_of(
    workload: Obj, quotas: Quotas, *, job_needs: Amounts, reclaimed: dict[str, int], uncounted: tuple[str, ...]
) -> kueue.Usage:
    """The most of what the admission states, the pod sets ask for, and the running job needs, less reclaimed pods."""
    admission = workload["status"]["admission"]
    assignments = {each["name"]: each for each in dig(admission, "podSetAssignments", [])}
    pod_sets = {each.get("name", "main"): each for each in dig(workload, "spec.podSets", [])}
    usage: kueue.Usage = {}

    def add(amounts: Amounts, flavors: Obj) -> None:
        for name, amount in amounts.items():
            if amount and (name in flavors or not name.startswith(uncounted)):
                share = (flavors.get(name) or quotas.flavor_for(admission["clusterQueue"], name) or "no flavor", name)
                usage[share] = usage.get(share, Fraction()) + amount

    wholes: list[Amounts] = []
    all_flavors: Obj = {}
    for name in pod_sets | assignments:
        pod_set, assignment = pod_sets.get(name, {}), assignments.get(name, {})
        count, flavors = _count(pod_set, assignment), dig(assignment, "flavors", {})
        asked = pod_set_usage(pod_set.get("template", {}), count)
        if quotas.flavor_for(admission["clusterQueue"], "pods"):
            asked["pods"] = Fraction(count)
        # An admission that is made after pods were reclaimed leaves them out already.
        left = max(count - reclaimed.get(name, 0), 0)
        stated_for = max(assignment.get("count", count), left, 1)
        stated = parse_amounts(assignment.get("resourceUsage"))
        add(largest([_scaled(asked, left, count), _scaled(stated, left, stated_for) if count else stated]), flavors)
        wholes.append(largest([asked, stated]))
        all_flavors |= flavors
    covered = total(wholes)
    add({name: max(need - covered.get(name, 0), Fraction()) for name, need in job_needs.items()}, all_flavors)
    return usage


def ended_pods(kind: JobKind, job: Obj) -> int | None:
    """How many of the job's pods its status shows to have ended. None if some have, and it does not say how many."""
    if kind.outcome(job):
        return None
    if isinstance(kind, BatchJob):
        return int(dig(job, "status.succeeded", 0) + dig(job, "status.failed", 0))
    return None if _shows_a_success(job.get("status")) else 0


def _count(pod_set: Obj, assignment: Obj) -> int:
    """Only a pod set with a `minCount` may be admitted in part."""
    wanted = pod_set.get("count", 1) if pod_set else 0
    return int(max(dig(assignment, "count", wanted), dig(pod_set, "minCount", wanted)))


def _scaled(amounts: Amounts, part: int, whole: int) -> Amounts:
    return amounts if part == whole else {name: amount * part / whole for name, amount in amounts.items()}


def _shows_a_success(value: object) -> bool:
    if isinstance(value, dict):
        return bool(value.get("succeeded")) or any(map(_shows_a_success, value.values()))
    return isinstance(value, list) and any(map(_shows_a_success, value))
