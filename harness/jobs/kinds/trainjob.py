"""trainer.kubeflow.org TrainJob."""

from collections.abc import Mapping

from harness.jobs.kind import Component, Example, JobKind, Reader
from harness.jobs.kinds.batch_job import JOB
from harness.jobs.kinds.jobset import JOBSET, all_ready, any_active, replicated_components
from harness.jobs.kinds.training_runtimes import (
    API_VERSION,
    CLUSTER_TRAINING_RUNTIME,
    STEP_LABEL,
    TRAINING_RUNTIME,
    render_jobset_spec,
    runtime_of,
)
from harness.jobs.pods import EXAMPLE_WORKER, Placement, Requests, manifest, pod_template, resource_requirements
from harness.kube.kueue import GROUP
from harness.kube.objects import Obj, dig, ensure
from harness.kube.resources import Resource

TRAINJOB = Resource(API_VERSION, "TrainJob", "trainjobs")
_BUILT_IN_RUNTIME = "mkharness-torch"
_RUNTIME_WITH_INITIALIZER = "mkharness-torch-with-initializer"
_PATCH_MANAGER = f"{GROUP}/manager"


def training_runtime(
    name: str,
    *,
    namespaced: bool = False,
    nodes: int = 1,
    requests: Requests | None = None,
    initializer: Requests | None = None,
    spec: Obj | None = None,
) -> Obj:
    """Return a ClusterTrainingRuntime for `trainjob`, or a TrainingRuntime if `namespaced`.

    Its replicated job `node` has `nodes` pods, which each ask for `requests`, by default one cpu. `initializer` adds a
    `dataset-initializer` pod that asks for those amounts. `spec` is merged over the runtime's spec.
    """

    def step(job_name: str, ancestor: str, asks: Requests | None) -> Obj:
        template = {"metadata": {"labels": {STEP_LABEL: ancestor}}, "spec": {"template": pod_template(job_name, asks)}}
        return {"name": job_name, "template": template}

    steps = [] if initializer is None else [step("dataset-initializer", "dataset-initializer", initializer)]
    steps.append(step("node", "trainer", requests))
    own = {"mlPolicy": {"numNodes": nodes}, "template": {"spec": {"replicatedJobs": steps}}}
    return manifest(TRAINING_RUNTIME if namespaced else CLUSTER_TRAINING_RUNTIME, name, own, spec)


def trainjob(
    name: str,
    *,
    runtime: str | Obj = _BUILT_IN_RUNTIME,
    nodes: int | None = None,
    requests: Requests | None = None,
    spec: Obj | None = None,
) -> Obj:
    """Return a TrainJob. `runtime` is a runtime's manifest, or a ClusterTrainingRuntime's name.

    ```python
    runtime = jobs.training_runtime("torch", requests={"gpu": 1})
    fleet.submit([runtime, jobs.trainjob("train", runtime=runtime, nodes=2)]).wait_running()
    ```

    The default runtime has one node that asks for one cpu, and `fleet.submit` provides it. Submit any other along with
    the job. `nodes` and `requests` override the runtime's, and `spec` is merged over the job's spec. The components are
    the runtime's replicated jobs, after overrides and patches.
    """
    named = (
        {"name": runtime}
        if isinstance(runtime, str)
        else {"kind": runtime["kind"], "name": runtime["metadata"]["name"]}
    )
    own: Obj = {"runtimeRef": named}
    if nodes is not None:
        ensure(own, "trainer")["numNodes"] = nodes
    if requests is not None:
        ensure(own, "trainer")["resourcesPerNode"] = resource_requirements(requests)
    return manifest(TRAINJOB, name, own, spec)


class TrainJob(JobKind):
    """Its templates are its runtime's, so placements go into a patch that is reserved for Kueue."""

    resource = TRAINJOB
    operator = "trainer.kubeflow.org/trainjob-controller"
    kueue_framework = "trainer.kubeflow.org/trainjob"
    needs = (TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME, JOBSET, JOB)

    def example(self, name: str) -> Example:
        built = trainjob(name, runtime=_RUNTIME_WITH_INITIALIZER, nodes=2, requests=EXAMPLE_WORKER)
        return Example(built, {"dataset-initializer": 1, "node": 2}, {"cpu": "3500m", "memory": "6Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return replicated_components(render_jobset_spec(job, runtime_of(job, cluster), merges_resources=False))

    def prerequisites(self, job: Obj) -> list[Obj]:
        name = dig(job, "spec.runtimeRef.name")
        if name == _RUNTIME_WITH_INITIALIZER:
            return [training_runtime(name, initializer={"cpu": 1})]
        return [training_runtime(name)] if name == _BUILT_IN_RUNTIME else []

    def is_active(self, job: Obj) -> bool:
        return any_active(dig(job, "status.jobsStatus", []))

    def is_running(self, job: Obj) -> bool:
        return all_ready(dig(job, "status.jobsStatus", []))

    def prepare_for_queueing(self, job: Obj) -> None:
        super().prepare_for_queueing(job)
        _queueing_patch(job)

    def start(self, job: Obj, placements: Mapping[str, Placement]) -> None:
        entries = []
        for name, placement in placements.items():
            entries.append({"name": name})
            placement.apply_to(ensure(entries[-1], "template.spec.template"))
        _queueing_patch(job)["replicatedJobs"] = entries
        self.set_policy(job, suspend=False)

    def restore(self, job: Obj, originals: Mapping[str, Obj]) -> None:
        # Trainer allows the patch to change only while nothing runs.
        if not self.is_active(job):
            _queueing_patch(job).pop("replicatedJobs", None)

    def drop_generated(self, job: Obj) -> None:
        """Kueue's webhook adds its patch to every new job, even to one that has it."""
        if patches := dig(job, "spec.runtimePatches"):
            job["spec"]["runtimePatches"] = [each for each in patches if dig(each, "manager") != _PATCH_MANAGER]

    def prepare_remote_copy(self, job: Obj) -> None:
        super().prepare_remote_copy(job)
        patches = dig(job, "spec.runtimePatches", [])
        job["spec"]["runtimePatches"] = [each for each in patches if each["manager"] != _PATCH_MANAGER]


def _queueing_patch(job: Obj) -> Obj:
    patches = job["spec"].setdefault("runtimePatches", [])
    patch = next((each for each in patches if each["manager"] == _PATCH_MANAGER), None)
    if patch is None:
        patches.append(patch := {"manager": _PATCH_MANAGER})
    return ensure(patch, "trainingRuntimeSpec.template.spec")
