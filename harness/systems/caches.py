"""Knowing when Kueue's and Trainer's webhooks have caught up. They answer from caches, which may lag."""

import re

from harness.jobs.kind import JobKind, MissingDependencyError
from harness.kube import kueue
from harness.kube.api import Api
from harness.kube.errors import ApiError
from harness.kube.objects import Obj, dig, name_of, namespace_of

MISSING_RUNTIME = re.compile("runtime.* not found", re.IGNORECASE)


def knows_runtime(kind: JobKind, job: Obj, cluster: Api) -> bool:
    """True too if there is no such runtime."""
    try:
        _dry_run(kind, job, cluster)
    except ApiError as error:
        return not (MISSING_RUNTIME.search(error.message) and _resolves(kind, job, cluster))
    return True


def knows_queues(kind: JobKind, cluster: Api) -> bool:
    """Until it does, a new job is not marked for MultiKueue, which then rejects it for good."""
    checks = cluster.list(kueue.ADMISSION_CHECK)
    ours = {name_of(each) for each in checks if dig(each, "spec.controllerName") == kueue.MULTIKUEUE}
    dispatching = [name_of(each) for each in cluster.list(kueue.CLUSTER_QUEUE) if ours & {*kueue.queue_checks(each)}]
    for queue in (each for each in cluster.list(kueue.LOCAL_QUEUE) if dig(each, "spec.clusterQueue") in dispatching):
        job = kind.example("mkharness-probe").manifest
        job["metadata"] |= {"namespace": namespace_of(queue), "labels": {kueue.QUEUE_LABEL: name_of(queue)}}
        try:
            answer = _dry_run(kind, job, cluster)
        except ApiError as error:
            if error.code >= 500:
                return False
            continue  # The user's policies do not allow this job.
        if kind.is_suspended(answer) and kind.managed_by(answer) != kueue.MULTIKUEUE:
            return False
    return True


def _dry_run(kind: JobKind, job: Obj, cluster: Api) -> Obj:
    return cluster.call("POST", kind.resource.path(namespace_of(job)), job, query={"dryRun": "All"})


def _resolves(kind: JobKind, job: Obj, cluster: Api) -> bool:
    try:
        kind.components(job, cluster)
    except MissingDependencyError:
        return False
    return True
