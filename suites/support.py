"""Names and small steps that several suites share."""

import socket
from contextlib import contextmanager
from datetime import UTC, datetime

from harness import ConflictError, condition, dig, is_true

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


def bare_workload(name, cpu=1, **spec):
    """One with no job, which is quick to admit."""
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": str(cpu)}}}
    template = {"spec": {"containers": [container], "restartPolicy": "Never"}}
    return kueue_object(
        "Workload", name, spec={"podSets": [{"name": "main", "count": 1, "template": template}], **spec}
    )


def edit_status(fleet, cluster, name, edit):
    """Change a Workload's status, though a controller may be writing it too."""

    def written():
        workload = cluster.get("Workload", name)
        edit(workload)
        try:
            return cluster.update_status(workload)
        except ConflictError:
            return None

    fleet.eventually(written, what=f"the test's edit of {name} on {cluster.name} to be stored")


def pod_sets(workload):
    return {each["name"]: each["count"] for each in workload["spec"]["podSets"]}


def check(workload, name="multikueue"):
    return next((each for each in dig(workload, "status.admissionChecks", []) if each["name"] == name), {})


def reason(obj, type):
    return dig(condition(obj, type), "reason")


def shown(obj, type):
    """A condition in one line, such as `True Admitted: The workload is admitted`."""
    found = condition(obj, type)
    return "{status} {reason}: {message}".format(**found) if found else ""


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


def ever_shown(fleet, type, cluster=None):
    """Each state that a condition has been in, in any Workload, by default on the manager."""
    changes = fleet.history.changes("Workload", cluster=(cluster or fleet.manager).name)
    return list(dict.fromkeys(filter(None, (shown(each.object, type) for each in changes))))


def assert_every_write_changed_something(fleet, *kinds):
    """Kueue is not held to this, since it applies patches without looking whether they are needed."""

    if fleet.kueue_version:
        return
    for kind in ("Workload", *kinds):
        writes = fleet.history.requests(resource=f"{kind.lower()}s", verb="update", code=200)
        # A write that changes nothing is answered with the version that was there.
        answers = [(each.cluster, each.revision) for each in writes if each.client.startswith("kueue@")]
        assert len(answers) == len(set(answers)), f"a {kind} was written again as it was"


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
    timeout = 80 if fleet.kueue_version else None
    fleet.manager.wait("MultiKueueCluster", worker.name, lambda obj: is_true(obj, "Active"), timeout=timeout)


def wait_for_the_next_second(fleet, obj):
    """Timestamps have whole seconds, so only what happens after this counts as later than the object's creation."""
    created = datetime.fromisoformat(obj["metadata"]["creationTimestamp"])
    fleet.eventually(lambda: (datetime.now(UTC) - created).total_seconds() >= 1, what="the next second")


def nudge(job):
    """Change the Workload in a way that means nothing, so that the manager looks at it again."""
    job.patch_workload({"metadata": {"annotations": {"example.com/reconcile": "now"}}})


def nominated(job):
    return dig(job.workload, "status.nominatedClusterNames", [])


@contextmanager
def dead_address():
    """An address that refuses every connection: a port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield "https://{}:{}".format(*held.getsockname())


def drain(cluster, policy="HoldAndDrain"):
    cluster.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": {"stopPolicy": policy}})


def evict_by_draining(fleet, job, worker):
    with evicting_from_the_manager(fleet, job, worker):
        drain(fleet.manager)


@contextmanager
def evicting_from_the_manager(fleet, job, worker):
    """A block that makes the manager evict the job. It ends once the worker has evicted it too.

    The manager gets no look at the worker between its deactivating the Workload and its evicting it.
    A look then has the bug of test_an_evicted_job_is_left_to_a_worker_that_is_slow_to_stop_it.
    """
    with fleet.link(worker).inject("hold-response", verb="write", resource="Workload", subresource="status") as held:
        yield
        held.wait_hit()

        def evicted():
            is_held, remote = held.held, job.workload_on(worker)
            if is_held and remote["spec"]["active"] and not is_true(remote, "DeactivationTarget"):
                held.release()  # It met one of the worker's own writes, such as PodsReady, and has to be sent again.
            return is_true(remote, "Evicted")

        fleet.eventually(evicted, what=f"{worker.name} to evict the Workload")


def wait_until_observed(cluster, queue):
    """Until the ClusterQueue is Active as of this version of it."""

    def observed(obj):
        return is_true(obj, "Active") and condition(obj, "Active")["observedGeneration"] >= generation

    generation = queue["metadata"]["generation"]
    cluster.wait("ClusterQueue", queue["metadata"]["name"], observed)
