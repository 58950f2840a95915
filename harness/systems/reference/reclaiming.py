"""Giving back the quota of pods that have ended, and that their job will not replace."""

from harness.jobs.kind import JobKind
from harness.jobs.kinds.batch_job import BatchJob
from harness.kube.objects import Obj, dig


def reclaim(workload: Obj, kind: JobKind, job: Obj) -> None:
    """Note them in an admitted Workload. No count falls, since another job may have the quota by now."""
    counts = {each["name"]: each["count"] for each in dig(workload, "status.reclaimablePods", [])}
    for pod_set in workload["spec"]["podSets"]:
        done = _of_batch_job(job) if isinstance(kind, BatchJob) else _of_child_jobs(job, pod_set)
        if done > counts.get(pod_set["name"], 0):
            counts[pod_set["name"]] = min(done, pod_set["count"])
    if counts:
        workload["status"]["reclaimablePods"] = [{"name": name, "count": count} for name, count in counts.items()]


def _of_batch_job(job: Obj) -> int:
    parallelism, ended = dig(job, "spec.parallelism", 1), dig(job, "status.succeeded", 0)
    for run in filter(None, dig(job, "status.failedIndexes", "").split(",")):
        first, _, last = run.partition("-")
        ended += int(last or first) - int(first) + 1
    completions = dig(job, "spec.completions", parallelism)
    return int(min(parallelism, completions) - max(completions - ended, 0)) if parallelism > 1 and ended else 0


def _of_child_jobs(job: Obj, pod_set: Obj) -> int:
    """A JobSet and a TrainJob count whole Jobs, of which each pod set says how many it has."""
    counts = dig(job, "status.replicatedJobsStatus") or dig(job, "status.jobsStatus", [])
    succeeded = sum(each.get("succeeded", 0) for each in counts if each["name"].lower() == pod_set["name"])
    replicas = dig(pod_set, "topologyRequest.subGroupCount")
    return int(succeeded * pod_set["count"] // replicas) if replicas else 0
