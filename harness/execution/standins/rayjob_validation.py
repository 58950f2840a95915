"""The checks that end a RayJob in `ValidationFailed`."""

from itertools import chain

import yaml

from harness.execution.standins.raycluster_validation import Rules, first_broken, name_rule, restarts_pods, spec_rules
from harness.execution.standins.rayjob_deletion import strategy_rules
from harness.jobs.kinds.rayjob import submission_mode
from harness.jobs.kinds.rayjob_states import State, state_of
from harness.kube.objects import Obj, dig

SELECTOR_KEY = "ray.io/cluster"
_LONGEST_NAME = 47


def validation_error(job: Obj) -> str | None:
    return first_broken(chain(_own_rules(job), strategy_rules(job), _cluster_rules(job), _mode_rules(job)))


def _own_rules(job: Obj) -> Rules:
    spec = dig(job, "spec", {})
    shuts_down, ttl = spec.get("shutdownAfterJobFinishes"), dig(spec, "ttlSecondsAfterFinished", 0)
    yield name_rule(job, _LONGEST_NAME)
    yield spec.get("suspend") and not shuts_down, "suspend needs shutdownAfterJobFinishes"
    yield ttl > 0 and not shuts_down, "ttlSecondsAfterFinished needs shutdownAfterJobFinishes"
    yield min(ttl, dig(spec, "backoffLimit", 0)) < 0, "ttlSecondsAfterFinished and backoffLimit cannot be negative"
    for name in ("activeDeadlineSeconds", "preRunningDeadlineSeconds"):
        yield dig(spec, name, 1) <= 0, f"{name} must be a positive number of seconds"
    yield not _is_mapping(str(dig(spec, "runtimeEnvYAML", ""))), "runtimeEnvYAML must be a mapping in YAML"


def _cluster_rules(job: Obj) -> Rules:
    selector, own = dig(job, "spec.clusterSelector"), dig(job, "spec.rayClusterSpec")
    yield not selector and own is None, "one of rayClusterSpec and clusterSelector is needed"
    if selector:
        yield dig(job, "spec.suspend"), "suspend cannot be used with clusterSelector"
        yield not selector.get(SELECTOR_KEY), f"clusterSelector needs a name under {SELECTOR_KEY}"
        yield submission_mode(job) == "SidecarMode", "SidecarMode cannot be used with clusterSelector"
        yield dig(job, "spec.backoffLimit", 0) > 0, "backoffLimit cannot be used with clusterSelector"
    if own is not None:
        yield dig(own, "authOptions.enableK8sTokenAuth"), "a RayJob cannot use enableK8sTokenAuth"
        yield from spec_rules(job, own)


def _mode_rules(job: Obj) -> Rules:
    spec, mode = dig(job, "spec", {}), submission_mode(job)
    if mode == "InteractiveMode":
        yield dig(spec, "backoffLimit", 0) > 0, "backoffLimit cannot be used with InteractiveMode"
    else:
        yield state_of(job) == State.WAITING, "only a job in InteractiveMode can be Waiting"
    if mode == "SidecarMode":
        yield (
            spec.keys() & {"submitterPodTemplate", "submitterConfig"},
            "SidecarMode takes no submitter template or config",
        )
        yield restarts_pods(dig(spec, "rayClusterSpec.headGroupSpec", {})), "SidecarMode needs restartPolicy Never"


def _is_mapping(text: str) -> bool:
    try:
        return isinstance(next(yaml.load_all(text, yaml.CSafeLoader), None), dict | None)
    except (yaml.YAMLError, ValueError):
        return False
