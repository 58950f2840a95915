"""jobset.x-k8s.io JobSet."""

from collections.abc import Mapping

from harness.jobs.kind import Component, Example, JobKind, Reader
from harness.jobs.kinds.batch_job import COMPLETION_INDEX_LABEL, JOB, job_spec, parallel_pods
from harness.jobs.pods import EXAMPLE_WORKER, Requests, manifest
from harness.kube.objects import Obj, clone, dig
from harness.kube.resources import Resource

JOBSET = Resource("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")


def jobset(
    name: str,
    *,
    jobs: Mapping[str, int] | None = None,
    pods: int = 1,
    requests: Requests | None = None,
    spec: Obj | None = None,
) -> Obj:
    """Return a JobSet. `jobs` maps each replicated job to its replicas, by default `{"workers": 1}`.

    Each replica has `pods` pods, which each ask for `requests`, by default one cpu. Each replicated job is a component,
    of replicas times `pods` pods. `spec` is merged over the job's spec.
    """
    replicated = [
        {"name": group, "replicas": replicas, "template": {"spec": job_spec("main", pods, requests)}}
        for group, replicas in ({"workers": 1} if jobs is None else jobs).items()
    ]
    return manifest(JOBSET, name, {"replicatedJobs": replicated}, spec)


def replicated_components(spec: Obj) -> list[Component]:
    components = []
    for entry in dig(spec, "replicatedJobs", []):
        replicas, job = dig(entry, "replicas", 1), entry["template"]["spec"]
        topology = {
            "podIndexLabel": COMPLETION_INDEX_LABEL,
            "subGroupIndexLabel": "jobset.sigs.k8s.io/job-index",
            "subGroupCount": replicas,
        }
        count = replicas * parallel_pods(job)
        components.append(Component(entry["name"].lower(), count, clone(job["template"]), topology))
    return components


def any_active(counts: list[Obj]) -> bool:
    return any(each.get("active") for each in counts)


def all_ready(counts: list[Obj]) -> bool:
    return any_active(counts) and all(each.get("ready", 0) >= each.get("active", 0) for each in counts)


class JobSet(JobKind):
    resource = JOBSET
    operator = "jobset.sigs.k8s.io/jobset-controller"
    kueue_framework = "jobset.x-k8s.io/jobset"
    needs = (JOB,)
    ttl_field = "ttlSecondsAfterFinished"
    success_condition = "Completed"

    def example(self, name: str) -> Example:
        built = jobset(name, jobs={"workers": 2}, pods=2, requests=EXAMPLE_WORKER)
        built["spec"]["replicatedJobs"] += jobset(name, jobs={"leader": 1})["spec"]["replicatedJobs"]
        return Example(built, {"workers": 4, "leader": 1}, {"cpu": 6, "memory": "12Gi", "gpu": 4})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return replicated_components(job["spec"])

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        entries = dig(job, "spec.replicatedJobs", [])
        return {each["name"].lower(): each["template"]["spec"]["template"] for each in entries}

    def is_active(self, job: Obj) -> bool:
        return any_active(dig(job, "status.replicatedJobsStatus", []))

    def is_running(self, job: Obj) -> bool:
        return all_ready(dig(job, "status.replicatedJobsStatus", []))
