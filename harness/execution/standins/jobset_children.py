"""The Jobs and the headless Service that JobSet makes."""

import hashlib
from collections.abc import Mapping

from harness.execution.standins.stand_in import SERVICE, child_of
from harness.jobs.kinds.batch_job import JOB
from harness.kube.objects import Obj, annotations_of, clone, dig, ensure, labels_of, name_of, namespace_of, uid_of

_PREFIX = "jobset.sigs.k8s.io/"
_ALPHA = f"alpha.{_PREFIX}"
_EXCLUSIVE, _BY_SELECTOR = f"{_ALPHA}exclusive-topology", f"{_ALPHA}node-selector"
ENTRY_LABEL, ATTEMPT_LABEL = f"{_PREFIX}replicatedjob-name", f"{_PREFIX}restart-attempt"


def entries_of(jobset: Obj) -> list[Obj]:
    """Its replicated jobs."""
    return list(dig(jobset, "spec.replicatedJobs", []))


def replicas_of(entry: Obj) -> int:
    return int(dig(entry, "replicas", 1))


def job_names(jobset: Obj, entry: Obj) -> list[str]:
    return [f"{name_of(jobset)}-{entry['name']}-{index}" for index in range(replicas_of(entry))]


def headless_service(jobset: Obj) -> Obj | None:
    if not _has_hostnames(jobset):
        return None
    spec = {
        "clusterIP": "None",
        "selector": {f"{_PREFIX}jobset-name": name_of(jobset)},
        "publishNotReadyAddresses": dig(jobset, "spec.network.publishNotReadyAddresses", True),
    }
    return child_of(jobset, SERVICE, {"name": _subdomain(jobset)}, spec=spec)


def child_job(jobset: Obj, entry: Obj, index: int, name: str) -> Obj:
    """It has the webhook's defaults even if the JobSet lacks them, as it does under upstream's CRD."""
    template = clone(dig(entry, "template", {}))
    spec, pod = ensure(template, "spec"), ensure(template, "spec.template.spec")
    spec.setdefault("completionMode", "Indexed")
    pod.setdefault("restartPolicy", "OnFailure")
    spec["suspend"] = bool(dig(jobset, "spec.suspend"))
    if _has_hostnames(jobset):
        pod["subdomain"] = _subdomain(jobset)
    identity, exclusion = _identity(jobset, entry, index, name), _exclusion(jobset) | _exclusion(template)
    for each in (template, spec["template"]):
        ensure(each, "metadata.labels").update(identity)
        ensure(each, "metadata.annotations").update(identity | exclusion)
    if _BY_SELECTOR in exclusion:
        ensure(pod, "nodeSelector")[f"{_ALPHA}namespaced-job"] = f"{namespace_of(jobset)}_{name}"
        toleration = {"key": f"{_ALPHA}no-schedule", "operator": "Exists", "effect": "NoSchedule"}
        pod["tolerations"] = [*dig(pod, "tolerations", []), toleration]
    if claimed := _claimed_volumes(jobset, pod):
        pod["volumes"] = [*dig(pod, "volumes", []), *claimed]
    metadata = {"name": name, "labels": labels_of(template), "annotations": annotations_of(template)}
    return child_of(jobset, JOB, metadata, spec=spec)


def resumed(job: Obj, entry: Obj) -> Obj:
    """It gains the placement that the JobSet's template has by now, and loses none that it had."""
    job, source = clone(job), dig(entry, "template.spec.template", {})
    template = job["spec"]["template"]
    for path in ("metadata.labels", "metadata.annotations", "spec.nodeSelector"):
        ensure(template, path).update(dig(source, path, {}))
    for name in ("tolerations", "schedulingGates"):
        had = dig(template, f"spec.{name}", [])
        template["spec"][name] = had + [each for each in dig(source, f"spec.{name}", []) if each not in had]
    job["spec"]["suspend"] = False
    return job


def _identity(jobset: Obj, entry: Obj, index: int, name: str) -> dict[str, str]:
    entries, group = entries_of(jobset), _group(entry)
    earlier = entries[: entries.index(entry)]
    facts = {
        "jobset-name": name_of(jobset),
        "jobset-uid": uid_of(jobset),
        "replicatedjob-name": entry["name"],
        "replicatedjob-replicas": replicas_of(entry),
        "restart-attempt": dig(jobset, "status.restarts", 0),
        "job-index": index,
        "job-key": hashlib.sha1(f"{namespace_of(jobset)}/{name}".encode()).hexdigest(),
        "global-replicas": sum(map(replicas_of, entries)),
        "job-global-index": sum(map(replicas_of, earlier)) + index,
        "group-name": group,
        "group-replicas": sum(replicas_of(each) for each in entries if _group(each) == group),
        "job-group-index": sum(replicas_of(each) for each in earlier if _group(each) == group) + index,
    }
    if chosen := dig(jobset, "spec.coordinator"):
        pod = f"{chosen.get('replicatedJob')}-{chosen.get('jobIndex', 0)}-{chosen.get('podIndex', 0)}"
        facts["coordinator"] = f"{name_of(jobset)}-{pod}.{_subdomain(jobset)}"
    return {_PREFIX + key: str(value) for key, value in facts.items()}


def _claimed_volumes(jobset: Obj, pod: Obj) -> list[Obj]:
    containers = [*dig(pod, "initContainers", []), *dig(pod, "containers", [])]
    mounted = {mount.get("name") for each in containers for mount in dig(each, "volumeMounts", [])}
    claims = [each for policy in dig(jobset, "spec.volumeClaimPolicies", []) for each in dig(policy, "templates", [])]
    return [
        {"name": name, "persistentVolumeClaim": {"claimName": f"{name}-{name_of(jobset)}"}}
        for name in (dig(each, "metadata.name") for each in claims)
        if name in mounted
    ]


def _exclusion(holder: Obj) -> dict[str, str]:
    found: Mapping[str, str] = annotations_of(holder)
    return {key: found[key] for key in (_EXCLUSIVE, _BY_SELECTOR) if key in found and _EXCLUSIVE in found}


def _group(entry: Obj) -> str:
    return str(dig(entry, "groupName", "default"))


def _has_hostnames(jobset: Obj) -> bool:
    return bool(dig(jobset, "spec.network.enableDNSHostnames", True))


def _subdomain(jobset: Obj) -> str:
    return dig(jobset, "spec.network.subdomain") or name_of(jobset)
