"""Names and small steps that several suites share."""

from harness import condition, dig, is_true

KUEUE = "kueue.x-k8s.io"
MULTIKUEUE = f"{KUEUE}/multikueue"
ORIGIN_LABEL = f"{KUEUE}/multikueue-origin"
QUEUE_LABEL = f"{KUEUE}/queue-name"
PREBUILT = f"{KUEUE}/prebuilt-workload-name"
CLUSTER_QUEUE = "cluster-queue"


def kueue_object(kind, name, **fields):
    return {"apiVersion": f"{KUEUE}/v1beta2", "kind": kind, "metadata": {"name": name}, **fields}


def only_room_on(fleet, worker):
    """Take every other worker's cpu away, and return `worker`."""
    for other in fleet.workers:
        if other is not worker:
            other.set_quota(cpu=0)
    return worker


def uid(obj):
    return dig(obj, "metadata.uid")


def pod_sets(workload):
    return {each["name"]: each["count"] for each in workload["spec"]["podSets"]}


def check(workload, name="multikueue"):
    return next((each for each in dig(workload, "status.admissionChecks", []) if each["name"] == name), {})


def reason(obj, type):
    return dig(condition(obj, type), "reason")


def is_waiting(workload):
    """Whether the cluster's scheduler has looked at the Workload, and found no room."""
    return (
        workload is not None
        and not is_true(workload, "QuotaReserved")
        and reason(workload, "QuotaReserved") == "Pending"
    )


def wait_until_refused_by(fleet, job, workers):
    fleet.eventually(
        lambda: all(is_waiting(job.workload_on(worker)) for worker in workers),
        what=f"{', '.join(worker.name for worker in workers)} to find no room for {job}",
    )


def ever_had(fleet, job):
    """The names of the workers on which the job has existed at any time."""
    return {change.cluster for change in fleet.history.changes(job.kind, job.name)} - {fleet.manager.name}
