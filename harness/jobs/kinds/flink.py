"""flink.apache.org FlinkDeployment."""

from collections.abc import Iterator
from fractions import Fraction

from harness.jobs.kind import Component, Example, Phase, Reader
from harness.jobs.kinds.jvm import main_pod, parse_count, parse_size
from harness.jobs.pods import EXAMPLE_WORKER, IMAGE, Requests, manifest, resource_requirements
from harness.jobs.state_field import StateFieldKind, States
from harness.jobs.usage import parse_number
from harness.kube.objects import Obj, dig, ensure
from harness.kube.resources import Resource

FLINK_DEPLOYMENT = Resource("flink.apache.org/v1beta1", "FlinkDeployment", "flinkdeployments")
_MAIN_CONTAINER = "flink-main-container"
_SLOTS = "taskmanager.numberOfTaskSlots"


def flinkdeployment(
    name: str, *, task_managers: int = 1, requests: Requests | None = None, spec: Obj | None = None
) -> Obj:
    """Return a FlinkDeployment of an application, with two slots in each task manager.

    Its components are `jobmanager` and `taskmanager`. Each pod asks for one cpu and 1Gi, and `requests` is laid over
    that for the task managers. `spec` is merged over the job's spec. Kueue cannot dispatch this kind.
    """
    usual: Requests = {"cpu": 1, "memory": "1Gi"}
    own = {
        "image": IMAGE,
        "flinkVersion": "v1_20",
        "flinkConfiguration": {_SLOTS: "2"},
        "jobManager": {"resource": {"cpu": 1, "memory": "1024m"}},
        "taskManager": {"resources": resource_requirements({**usual, **(requests or {})})},
        "job": {"jarURI": "local:///application.jar", "parallelism": 2 * task_managers},
    }
    return manifest(FLINK_DEPLOYMENT, name, own, spec)


class FlinkDeployment(StateFieldKind):
    """One with no `spec.job` is a session cluster, which runs until it is deleted."""

    resource = FLINK_DEPLOYMENT
    operator = "flink.apache.org/flink-kubernetes-operator"
    annotated_policy = ("suspend", "managedBy")
    states = States("SUSPENDED", "CREATED", "RUNNING", "FINISHED", "FAILED")
    state_path = "status.jobStatus.state"
    message_path = "status.error"

    def example(self, name: str) -> Example:
        built = flinkdeployment(name, task_managers=2, requests=EXAMPLE_WORKER)
        return Example(built, {"jobmanager": 1, "taskmanager": 2}, {"cpu": "3500m", "memory": "7Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        spec = job["spec"]
        settings = dict(_flattened(dig(spec, "flinkConfiguration", {})))
        return [
            Component("jobmanager", dig(spec, "jobManager.replicas", 1), _pod(spec, settings, "jobManager")),
            Component("taskmanager", _task_managers(spec, settings), _pod(spec, settings, "taskManager")),
        ]

    def state(self, job: Obj) -> str:
        if dig(job, "spec.job") is not None:
            return super().state(job)
        of_session = {"DEPLOYING": self.states.starting, "READY": self.states.running}
        return of_session.get(dig(job, "status.jobManagerDeploymentStatus"), "")

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        deployment = {Phase.SUSPENDED: "MISSING", Phase.STARTING: "DEPLOYING"}.get(phase, "READY")
        ensure(job, "status")["jobManagerDeploymentStatus"] = deployment
        if dig(job, "spec.job") is not None:
            super().simulate(job, phase, message)


def _flattened(settings: Obj, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Flink reads `a: {b: 1}` as `a.b: 1`."""
    for key, value in settings.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _task_managers(spec: Obj, settings: Obj) -> int:
    if (replicas := dig(spec, "taskManager.replicas")) is not None:
        return int(replicas)
    slots = parse_count(settings.get(_SLOTS, 1), f"spec.flinkConfiguration[{_SLOTS}]")
    parallelism: int = dig(spec, "job.parallelism", 0)
    return -(-parallelism // slots) if parallelism and slots else 1


def _pod(spec: Obj, settings: Obj, role: str) -> Obj:
    """Each source of an amount wins over the one before: the settings, then `resource` or else `resources`."""
    keys = {"cpu": f"kubernetes.{role.lower()}.cpu.amount", "memory": f"{role.lower()}.memory.process.size"}
    sources = [(name, settings.get(key), f"spec.flinkConfiguration[{key}]") for name, key in keys.items()]
    requirements = [f"{role}.resources.{side}" for side in ("limits", "requests")]
    for path in requirements if any(dig(spec, each) for each in requirements) else [f"{role}.resource"]:
        sources += [(name, written, f"spec.{path}.{name}") for name, written in dig(spec, path, {}).items()]
    amounts = {
        "ephemeral-storage" if name == "ephemeralStorage" else name: _amount(name, written, field)
        for name, written, field in sources
        if written is not None
    }
    layers = [dig(spec, "podTemplate.spec", {}), dig(spec, f"{role}.podTemplate.spec", {})]
    return main_pod(_MAIN_CONTAINER, amounts, layers)


def _amount(name: str, written: object, field: str) -> Fraction:
    """The operator tries memory as a Flink size, which is a whole number, and then as a quantity in capitals."""
    if name != "memory":
        return parse_number(written, field)
    text = str(written).replace(" ", "").upper()
    if "." in text:
        return parse_number(text.removesuffix("B").replace("I", "i").replace("K", "k").replace("ki", "Ki"), field)
    return parse_size(written, field, bare_unit=1)
