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


def running_on(fleet, worker, manifest):
    """Submit a job while only `worker` has room, and wait for it to run."""
    only_room_on(fleet, worker)
    job = fleet.submit(manifest)
    assert job.wait_running() is worker
    return job


def workload_history(fleet, job, cluster=None):
    """Every version of the job's Workload, by default on the manager."""
    name = job.workload["metadata"]["name"]
    return [each.object for each in fleet.history.changes("Workload", name, cluster=(cluster or fleet.manager).name)]


def retries(fleet, job, name="multikueue"):
    """The messages with which a check asked for a retry. The state lasts only until the eviction."""
    states = [check(workload, name) for workload in workload_history(fleet, job)]
    return [each["message"] for each in states if each.get("state") == "Retry"]


def evictions(workload):
    return {each["reason"]: each["count"] for each in dig(workload, "status.schedulingStats.evictions", [])}


def wait_until_inactive(fleet, worker):
    """Why the manager says that it cannot use the worker."""
    shown = fleet.manager.wait(
        "MultiKueueCluster", worker.name, lambda obj: dig(condition(obj, "Active"), "status") == "False"
    )
    return reason(shown, "Active")


def wait_until_reconnected(fleet, worker):
    # Kueue tries again after 5, 15 and 35 seconds, and that cannot be configured.
    fleet.manager.wait("MultiKueueCluster", worker.name, lambda obj: is_true(obj, "Active"), timeout=80)


def nudge(job):
    """Change the Workload in a way that means nothing, so that the manager looks at it again."""
    job.patch_workload({"metadata": {"annotations": {"example.com/reconcile": "now"}}})


def nominated(job):
    return dig(job.workload, "status.nominatedClusterNames", [])


def drain(cluster, policy="HoldAndDrain"):
    cluster.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": {"stopPolicy": policy}})


def wait_until_observed(cluster, queue):
    """Until the ClusterQueue is Active as of this version of it."""

    def observed(obj):
        return is_true(obj, "Active") and condition(obj, "Active")["observedGeneration"] >= generation

    generation = queue["metadata"]["generation"]
    cluster.wait("ClusterQueue", queue["metadata"]["name"], observed)
