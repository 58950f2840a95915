"""What KubeRay demands of a RayCluster, by itself or inside a RayJob. Each rule is whether it is broken, and why."""

import re
from collections.abc import Iterable, Iterator, Mapping

from harness.jobs.kinds.raycluster import is_fault_tolerant
from harness.kube.objects import Obj, annotations_of, dig, labels_of, name_of

Rules = Iterator[tuple[object, str]]
ORIGIN_KIND_LABEL = "ray.io/originated-from-crd"
_LONGEST_NAME = 53
_DNS_1035 = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?")
_LABEL_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_DNS_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LABEL_KEY = re.compile(rf"({_DNS_PART}(\.{_DNS_PART})*/)?{_LABEL_WORD}", re.ASCII)
_LABEL_VALUE = re.compile(rf"({_LABEL_WORD})?", re.ASCII)
_RESOURCE_PARAMETERS = ("num-cpus", "num-gpus", "memory", "resources")
_AUTOSCALER_V2 = "RAY_enable_autoscaler_v2"


def first_broken(rules: Iterable[tuple[object, str]]) -> str | None:
    return next((message for broken, message in rules if broken), None)


def cluster_error(cluster: Obj) -> str | None:
    is_managed = labels_of(cluster).get(ORIGIN_KIND_LABEL) in ("RayJob", "RayService")
    own = (is_managed and dig(cluster, "spec.upgradeStrategy.type"), "only a RayCluster of its own has upgradeStrategy")
    return first_broken([name_rule(cluster, _LONGEST_NAME), own, *spec_rules(cluster, dig(cluster, "spec", {}))])


def name_rule(obj: Obj, longest: int) -> tuple[object, str]:
    is_valid = _DNS_1035.fullmatch(name_of(obj)) and len(name_of(obj)) <= longest
    return not is_valid, f"the name must be a DNS-1035 label of at most {longest} characters"


def ray_version(spec: Obj) -> tuple[int, ...]:
    """It is empty, and so older than any, if it cannot be read."""
    found = re.match(r"\s*v?(\d+(\.\d+)*)", str(dig(spec, "rayVersion", "")))
    return tuple(map(int, found[1].split("."))) if found else ()


def spec_rules(owner: Obj, spec: Obj) -> Rules:
    head = dig(spec, "headGroupSpec", {})
    variables = {each.get("name"): each.get("value") for each in dig(head, "template.spec.containers.0.env", [])}
    yield from _group_rules("the head", head)
    for group in dig(spec, "workerGroupSpecs", []):
        name, least, most = f"group {group['groupName']}", dig(group, "minReplicas", 0), group.get("maxReplicas")
        yield from _group_rules(name, group)
        yield min(least, most or 0) < 0, f"{name} has a negative minReplicas or maxReplicas"
        yield most is not None and least > most, f"{name} has minReplicas {least} above maxReplicas {most}"
    yield from _redis_rules(owner, spec, variables)
    yield from _autoscaler_rules(spec, variables)
    yield from _authentication_rules(spec)


def _group_rules(name: str, group: Obj) -> Rules:
    parameters = dig(group, "rayStartParams", {})
    yield not dig(group, "template.spec.containers"), f"{name} needs a container"
    twice = group.get("resources") and any(map(parameters.get, _RESOURCE_PARAMETERS))
    yield twice, f"{name} has resources both in its own field and in rayStartParams"
    yield "labels" in parameters, f"{name} must have its labels in their own field, and not in rayStartParams"
    for key, value in dig(group, "labels", {}).items():
        is_valid = _LABEL_KEY.fullmatch(key) and _LABEL_VALUE.fullmatch(str(value))
        yield not is_valid, f"{name} has the invalid label {key}={value}"


def _redis_rules(owner: Obj, spec: Obj, variables: Mapping[str, str | None]) -> Rules:
    parameters, annotations = dig(spec, "headGroupSpec.rayStartParams", {}), annotations_of(owner)
    if "gcsFaultToleranceOptions" in spec:
        older = [name for name in ("ray.io/ft-enabled", "ray.io/external-storage-namespace") if annotations.get(name)]
        older += [name for name in ("REDIS_PASSWORD", "RAY_REDIS_ADDRESS") if name in variables]
        older += ["redis-password"] * bool(parameters.get("redis-password"))
        yield older, f"gcsFaultToleranceOptions excludes {', '.join(older)}"
    is_implied = "RAY_REDIS_ADDRESS" in variables and not is_fault_tolerant(owner, spec)
    yield is_implied, "RAY_REDIS_ADDRESS needs fault tolerance to be turned on"
    names_a_user = parameters.get("redis-username") or "REDIS_USERNAME" in variables
    yield names_a_user, "Redis's user name belongs in gcsFaultToleranceOptions"


def _autoscaler_rules(spec: Obj, variables: Mapping[str, str | None]) -> Rules:
    groups, version = dig(spec, "workerGroupSpecs", []), dig(spec, "autoscalerOptions.version")
    asks_for_v2 = variables.get(_AUTOSCALER_V2) in ("1", "true")
    timeouts = [each["idleTimeoutSeconds"] for each in groups if each.get("idleTimeoutSeconds") is not None]
    yield min(0, dig(spec, "autoscalerOptions.idleTimeoutSeconds", 0), *timeouts) < 0, "idleTimeoutSeconds is negative"
    yield timeouts and not (asks_for_v2 or version == "v2"), "a group's idleTimeoutSeconds needs autoscaler v2"
    if not spec.get("enableInTreeAutoscaling"):
        yield asks_for_v2, f"{_AUTOSCALER_V2} needs enableInTreeAutoscaling"
        return
    yield any(each.get("suspend") for each in groups), "a group cannot be suspended under autoscaling"
    yield version and _AUTOSCALER_V2 in variables, f"autoscalerOptions.version excludes {_AUTOSCALER_V2}"
    restarts = any(map(restarts_pods, [dig(spec, "headGroupSpec", {}), *groups]))
    yield version == "v2" and restarts, "autoscaler v2 needs restartPolicy Never"


def restarts_pods(group: Obj) -> bool:
    return dig(group, "template.spec.restartPolicy", "") not in ("", "Never")


def _authentication_rules(spec: Obj) -> Rules:
    has_token = dig(spec, "authOptions.mode") == "token"
    yield has_token and ray_version(spec) < (2, 52), "authentication by token needs rayVersion 2.52.0 or later"
    if dig(spec, "authOptions.enableK8sTokenAuth"):
        yield not has_token, "enableK8sTokenAuth needs the mode token"
        yield ray_version(spec) < (2, 55), "enableK8sTokenAuth needs rayVersion 2.55.0 or later"
        yield dig(spec, "authOptions.secretName"), "enableK8sTokenAuth excludes secretName"
