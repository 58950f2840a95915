"""Fitting a Workload into a ClusterQueue, with no I/O. There is no borrowing between queues."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from harness.jobs.usage import Amounts, format_amounts, pod_set_usage
from harness.kube.kueue import Usage, nominal_quota
from harness.kube.objects import Obj, dig, name_of
from harness.kube.quantities import format_amount
from harness.systems.reference.selectors import suits_nodes


class NoFit(Exception):
    """The message is the reason, as the Workload shows it."""


def assign(workload: Obj, queue: Obj, flavors: Mapping[str, Obj], used: Usage) -> Obj:
    """The Workload's `status.admission`: for each pod set and resource group, the first flavor that fits."""
    groups, quota = dig(queue, "spec.resourceGroups", []), nominal_quota(queue)
    covered = {name for group in groups for name in group["coveredResources"]}
    taken: Usage = {}
    assignments = []
    for pod_set in workload["spec"]["podSets"]:
        needs = pod_set_usage(pod_set["template"], pod_set["count"])
        if "pods" in covered:
            needs["pods"] = Fraction(pod_set["count"])
        failure = f"couldn't assign flavors to pod set {pod_set['name']}"
        if missing := sorted(name for name in needs.keys() - covered if needs[name]):
            raise NoFit(f"{failure}: resource {missing[0]} unavailable in ClusterQueue")
        chosen: dict[str, str] = {}
        for group in groups:
            share = {name: needs[name] for name in group["coveredResources"] if name in needs}
            candidates = [flavors[each["name"]] for each in group["flavors"]] if share else []
            objections = []
            for flavor in candidates:
                objection = _mismatch(pod_set["template"], flavor) or _shortage(share, flavor, quota, used, taken)
                if not objection:
                    chosen |= dict.fromkeys(share, name_of(flavor))
                    break
                objections.append(objection)
            if share and len(objections) == len(candidates):
                raise NoFit(f"{failure}: {', '.join(objections)}")
        for name, flavor_name in chosen.items():
            taken[flavor_name, name] = taken.get((flavor_name, name), 0) + needs[name]
        usage = {"flavors": chosen, "resourceUsage": format_amounts(needs)} if needs else {}
        assignments.append({"name": pod_set["name"], "count": pod_set["count"], **usage})
    return {"clusterQueue": name_of(queue), "podSetAssignments": assignments}


def _shortage(share: Amounts, flavor: Obj, quota: Usage, used: Usage, taken: Usage) -> str | None:
    for name, amount in share.items():
        slot = (name_of(flavor), name)
        wanted, limit = taken.get(slot, 0) + amount, quota.get(slot, Fraction(0))
        if wanted > limit:
            figures = f"request ({format_amount(name, wanted)}) > maximum capacity ({format_amount(name, limit)})"
            return f"insufficient quota for {name} in flavor {slot[0]}, {figures}"
        if wanted and (lacking := used.get(slot, 0) + wanted - limit) > 0:
            return (
                f"insufficient unused quota for {name} in flavor {slot[0]}, {format_amount(name, lacking)} more needed"
            )
    return None


def _mismatch(template: Obj, flavor: Obj) -> str | None:
    tolerations = dig(template, "spec.tolerations", []) + dig(flavor, "spec.tolerations", [])
    for taint in dig(flavor, "spec.nodeTaints", []):
        if taint["effect"] != "PreferNoSchedule" and not _is_tolerated(taint, tolerations):
            return f"untolerated taint {taint['key']} in flavor {name_of(flavor)}"
    if not suits_nodes(template, dig(flavor, "spec.nodeLabels", {})):
        return f"flavor {name_of(flavor)} doesn't match node affinity"
    return None


def _is_tolerated(taint: Obj, tolerations: Iterable[Obj]) -> bool:
    return any(
        each.get("effect") in (None, "", taint["effect"])
        and each.get("key") in (None, "", taint["key"])
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in tolerations
    )
