"""Rendering a TrainJob and its runtime into the JobSet that Trainer would make."""

from typing import Any

from harness.jobs.kind import MissingDependencyError, Reader
from harness.kube.objects import Key, Obj, clone, dig, labels_of, merged, namespace_of
from harness.kube.resources import Resource

API_VERSION = "trainer.kubeflow.org/v1alpha1"
TRAINING_RUNTIME = Resource(API_VERSION, "TrainingRuntime", "trainingruntimes")
CLUSTER_TRAINING_RUNTIME = Resource(API_VERSION, "ClusterTrainingRuntime", "clustertrainingruntimes", False)
STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
_SINGLE_REPLICA_STEPS = ("trainer", "dataset-initializer", "model-initializer")


def runtime_of(job: Obj, cluster: Reader) -> Obj:
    reference = job["spec"]["runtimeRef"]
    resource = TRAINING_RUNTIME if reference.get("kind") == TRAINING_RUNTIME.kind else CLUSTER_TRAINING_RUNTIME
    runtime = cluster.find(resource, reference["name"], namespace_of(job))
    if runtime is None:
        key = Key(resource.kind, namespace_of(job) if resource.namespaced else "", reference["name"])
        raise MissingDependencyError(f"runtime '{key.name}' not found (a {key.kind})", key)
    return runtime


def render_jobset_metadata(job: Obj, runtime: Obj) -> Obj:
    patches = [dig(each, "trainingRuntimeSpec.template") for each in dig(job, "spec.runtimePatches", [])]
    templates = [dig(runtime, "spec.template"), *patches]
    return {
        section: {name: value for each in templates for name, value in dig(each, f"metadata.{section}", {}).items()}
        for section in ("labels", "annotations")
    }


def render_jobset_spec(job: Obj, runtime: Obj, *, merges_resources: bool) -> Obj:
    """Trainer v2.3.0 merges `resourcesPerNode` into the runtime's. Kueue v0.19.2 counts by v2.2.1, which replaces."""
    spec: Obj = clone(dig(runtime, "spec.template.spec", {}))
    for patch in dig(job, "spec.runtimePatches", []):
        patched = {each["name"]: each for each in dig(patch, "trainingRuntimeSpec.template.spec.replicatedJobs", [])}
        spec["replicatedJobs"] = [
            _strategic_merge(entry, clone(patched.get(entry["name"], {}))) for entry in spec["replicatedJobs"]
        ]
    for entry in dig(spec, "replicatedJobs", []):
        step = labels_of(entry["template"]).get(STEP_LABEL)
        job_spec = entry["template"]["spec"]
        count = _pod_count(job, runtime, entry, is_trainer=step == "trainer")
        job_spec.update(parallelism=count, completions=count)
        if step in _SINGLE_REPLICA_STEPS:
            entry["replicas"] = 1
        is_mpi_node = entry["name"] == "node" and dig(runtime, "spec.mlPolicy.mpi.runLauncherAsNode")
        for container in dig(job_spec, "template.spec.containers", []):
            if container["name"] == "node" and (step == "trainer" or is_mpi_node):
                _override_node(container, dig(job, "spec.trainer", {}), is_trainer=step == "trainer")
                _size_node(container, dig(job, "spec.trainer.resourcesPerNode", {}), runtime, merges_resources)
    return spec


def _pod_count(job: Obj, runtime: Obj, entry: Obj, *, is_trainer: bool) -> int:
    own: int = dig(entry, "template.spec.parallelism", 1)
    policy, asked = dig(runtime, "spec.mlPolicy"), dig(job, "spec.trainer.numNodes")
    if is_trainer and policy is not None:
        own = dig(policy, "numNodes", 1)
    if asked is None:
        return own
    if dig(policy, "mpi") is None:
        return int(asked) if is_trainer else own
    if entry["name"] != "node":
        return own
    return max(int(asked) - 1, 1) if dig(policy, "mpi.runLauncherAsNode") else int(asked)


def _override_node(container: Obj, trainer: Obj, *, is_trainer: bool) -> None:
    if is_trainer:
        container.update({field: trainer[field] for field in ("image", "command", "args") if field in trainer})
    if trainer.get("env"):
        container["env"] = _strategic_merge(container.get("env", []), clone(trainer["env"]))


def _size_node(container: Obj, asked: Obj, runtime: Obj, merges: bool) -> None:
    sides = {side: clone(asked[side]) for side in ("requests", "limits") if asked.get(side) is not None}
    if sides and not merges:
        container["resources"] = clone(asked)
    elif sides and dig(runtime, "spec.mlPolicy") is not None:
        container["resources"] = merged(dig(container, "resources", {}), sides)


def _strategic_merge(base: Any, patch: Any) -> Any:
    """Mappings merge, and so do lists of named things; the rest is replaced."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {field: _strategic_merge(base.get(field), value) for field, value in patch.items()}
    if isinstance(base, list) and isinstance(patch, list) and all(dig(each, "name") for each in base + patch):
        by_name = _strategic_merge({each["name"]: each for each in base}, {each["name"]: each for each in patch})
        return list(by_name.values())
    return patch
