"""batch.volcano.sh Job."""

from collections.abc import Mapping

from harness.jobs.kind import Component, Example, Phase, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, manifest, pod_template
from harness.jobs.state_field import StateFieldKind, States
from harness.kube.objects import Obj, clone, dig
from harness.kube.resources import Resource

VOLCANO_JOB = Resource("batch.volcano.sh/v1alpha1", "Job", "jobs")


def volcanojob(
    name: str, *, tasks: Mapping[str, int] | None = None, requests: Requests | None = None, spec: Obj | None = None
) -> Obj:
    """Return a Volcano Job. `tasks` maps each task to its replicas, by default `{"workers": 1}`.

    Each task is a component, and each pod asks for `requests`, by default one cpu. `spec` is merged over the job's
    spec. Kueue cannot dispatch this kind.
    """
    entries = [
        {"name": task, "replicas": replicas, "template": pod_template("main", requests, restartPolicy="Never")}
        for task, replicas in ({"workers": 1} if tasks is None else tasks).items()
    ]
    return manifest(VOLCANO_JOB, name, {"schedulerName": "volcano", "tasks": entries}, spec)


class VolcanoJob(StateFieldKind):
    resource = VOLCANO_JOB
    operator = "volcano.sh/job-controller"
    annotated_policy = ("suspend", "managedBy")
    ttl_field = "ttlSecondsAfterFinished"
    states = States("Aborted", "Pending", "Running", "Completed", "Failed", ("Terminated",))
    state_path = "status.state.phase"
    message_path = "status.state.message"

    @property
    def name(self) -> str:
        """Its `kind` is Job, as batch/v1's is."""
        return "VolcanoJob"

    def example(self, name: str) -> Example:
        built = volcanojob(name, tasks={"workers": 2}, requests=EXAMPLE_WORKER)
        built["spec"]["tasks"] += volcanojob(name, tasks={"leader": 1})["spec"]["tasks"]
        return Example(built, {"workers": 2, "leader": 1}, {"cpu": "3500m", "memory": "6Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return [Component(name, _gang_size(task), clone(task["template"])) for name, task in _tasks(job)]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return {name: task["template"] for name, task in _tasks(job)}

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        super().simulate(job, phase, message)
        counters = {"pending": Phase.STARTING, "running": Phase.RUNNING}
        for counter, counted in (counters | {"succeeded": Phase.SUCCEEDED, "failed": Phase.FAILED}).items():
            job["status"].pop(counter, None)
            if phase is counted:
                job["status"][counter] = sum(_gang_size(task) for _, task in _tasks(job))


def _tasks(job: Obj) -> list[tuple[str, Obj]]:
    return [((task.get("name") or f"task-{index}").lower(), task) for index, task in enumerate(job["spec"]["tasks"])]


def _gang_size(task: Obj) -> int:
    """Volcano's webhook fills a missing `minAvailable` in from `replicas`."""
    return int(dig(task, "minAvailable", dig(task, "replicas", 1)))
