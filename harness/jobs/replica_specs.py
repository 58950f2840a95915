"""The shape of Kubeflow's training operators: a mapping from each replica type to its replicas and template."""

from collections.abc import Mapping
from typing import ClassVar

from harness.jobs.kind import Component, Example, JobKind, Phase, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, manifest, pod_template
from harness.kube.conditions import condition, is_true, set_condition
from harness.kube.objects import Obj, clone, dig, ensure, timestamp

_REPLICA_INDEX_LABEL = "training.kubeflow.org/replica-index"


class ReplicaSpecsKind(JobKind):
    """A base for kinds that are shaped like Kubeflow's, with `replicas` and a `template` for each replica type.

    A subclass only sets `resource`, `operator`, `specs_field` and `replica_types`.
    """

    specs_field: ClassVar[str]
    """The field of `spec` that holds the replica types, such as `pytorchReplicaSpecs`."""
    replica_types: ClassVar[tuple[str, ...]]
    """The types that a job may have, in the order of the pod sets. One of them must be `Worker`."""
    leaders: ClassVar[tuple[str, ...]] = ("Master",)
    """The types of which a built job has one pod each, beside its workers."""
    container: ClassVar[str] = "main"
    """The name that the operator demands of the main container."""

    policy_path = "spec.runPolicy"
    """Kubeflow keeps `suspend` and `managedBy` in the run policy."""
    ttl_field = "ttlSecondsAfterFinished"
    """The TTL is there too."""
    success_condition = "Succeeded"
    """Kubeflow's name for the condition of a job that has ended well."""

    def build(self, name: str, *, workers: int = 1, requests: Requests | None = None, spec: Obj | None = None) -> Obj:
        """Return a job of this kind with `workers` pods that each ask for `requests`, by default one cpu.

        It also has one pod of each leading type, such as `Master`, that asks for one cpu. `spec` is merged over the
        job's spec.
        """
        specs = {type: {"replicas": 1, "template": pod_template(self.container)} for type in self.leaders}
        specs["Worker"] = {"replicas": workers, "template": pod_template(self.container, requests)}
        return manifest(self.resource, name, {self.specs_field: specs}, spec)

    def example(self, name: str) -> Example:
        """Return a built job with two worker pods, which have a GPU each."""
        pods = {type.lower(): 1 for type in self.leaders} | {"worker": 2}
        total: Requests = {"cpu": 2.5 + len(self.leaders), "memory": "6Gi", "gpu": 2}
        return Example(self.build(name, workers=2, requests=EXAMPLE_WORKER), pods, total)

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        """Return one for each replica type in the job, named in lower case. An unknown type raises `ValueError`."""
        topology = {"podIndexLabel": _REPLICA_INDEX_LABEL}
        return [
            Component(type.lower(), dig(spec, "replicas", 1), clone(spec["template"]), topology)
            for type, spec in self._specs(job).items()
        ]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        """Return the template of each replica type in the job."""
        return {type.lower(): spec["template"] for type, spec in self._specs(job).items()}

    def is_active(self, job: Obj) -> bool:
        """Return whether `status.replicaStatuses` counts an active pod."""
        return any(dig(each, "active") for each in dig(job, "status.replicaStatuses", {}).values())

    def is_running(self, job: Obj) -> bool:
        """Return whether the condition `Running` is True."""
        return is_true(job, "Running")

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        """Set the conditions, times and `replicaStatuses` that a Kubeflow operator would show."""
        status = ensure(job, "status")
        counted = {Phase.RUNNING: "active", Phase.SUCCEEDED: "succeeded", Phase.FAILED: "failed"}.get(phase)
        status["replicaStatuses"] = {
            type: {counted: count} if counted and (count := dig(spec, "replicas", 1)) else {}
            for type, spec in self._specs(job).items()
        }
        set_condition(job, "Created", True, f"{self.name}Created")
        if phase is Phase.SUSPENDED:
            status.pop("startTime", None)
            set_condition(job, "Suspended", True, f"{self.name}Suspended")
        else:
            status.setdefault("startTime", timestamp())
            if condition(job, "Suspended"):
                set_condition(job, "Suspended", False, f"{self.name}Resumed")
        if phase is Phase.RUNNING or condition(job, "Running"):
            set_condition(job, "Running", phase is Phase.RUNNING, f"{self.name}{phase.title()}")
        if phase in (Phase.SUCCEEDED, Phase.FAILED):
            status.setdefault("completionTime", timestamp())
            ending = self.success_condition if phase is Phase.SUCCEEDED else self.failure_condition
            set_condition(job, ending, True, f"{self.name}{ending}", message)

    def _specs(self, job: Obj) -> dict[str, Obj]:
        specs = job["spec"][self.specs_field]
        # Kueue passes over a type that it does not know, so its pods would run uncharged.
        if unknown := [type for type in specs if type not in self.replica_types]:
            choices = ", ".join(self.replica_types)
            raise ValueError(f"spec.{self.specs_field}.{unknown[0]}: is not a replica type; choose from {choices}")
        return {type: specs[type] for type in self.replica_types if specs.get(type) is not None}
