"""Why a job is where it is, cluster by cluster."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import orjson

from harness.fleet.cluster import Cluster
from harness.history.changes import Change, summary
from harness.history.history import History
from harness.history.refusals import ROUTINE_ERRORS, refusal_of
from harness.jobs.kind import JobKind, MissingDependencyError
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.errors import RequestError
from harness.kube.objects import Obj, dig, is_terminating, labels_of, name_of, namespace_of
from harness.kube.resources import NAMESPACE, POD, Resource
from harness.links.records import TEST_CLIENT, Request

_MOST_OF_A_SORT = 3
_LONGEST_LINE = 400
_ERROR = re.compile(r"error|fail", re.IGNORECASE)


class Explanation:
    """`job` is as the manager created it."""

    def __init__(self, kind: JobKind, job: Obj, workload: str, clusters: list[Cluster], history: History) -> None:
        self._kind, self._job, self._workload_name, self._clusters = kind, job, workload, clusters
        self._manager, self._namespace, self._names = clusters[0], namespace_of(job), {name_of(job), workload} - {""}
        self._events = history.events()
        self._workload = self._workload_on(self._manager)

    def lines(self) -> Iterator[str]:
        for cluster in self._clusters:
            state, *details = self._on_manager() if cluster is self._manager else self._on_worker(cluster)
            yield f"  {cluster.name}: {state}"
            for sort in (self._failed_requests, self._reported_events, self._logged_errors):
                details += list(dict.fromkeys(sort(cluster)))[-_MOST_OF_A_SORT:]
            yield from (f"    {' '.join(each.split())[:_LONGEST_LINE]}" for each in details)

    def _on_manager(self) -> Iterator[str]:
        job, workload = self._copy_on(self._manager), self._workload
        if job is None:
            yield "the job has been deleted"
        elif workload is None and not labels_of(job).get(kueue.QUEUE_LABEL):
            yield f"it has no label {kueue.QUEUE_LABEL}, so it is in no queue"
        elif workload is None:
            is_held = self._kind.is_suspended(job)
            yield "it has no Workload" + (not is_held) * ", and is not suspended: its kind or namespace is not managed"
        elif is_true(workload, "Finished"):
            yield "it has finished" if self._kind.outcome(job) else "its Workload has finished, but it shows no result"
        elif not dig(workload, "spec.active", True):
            yield "its Workload is deactivated"
        elif not kueue.has_quota(workload):
            yield "it has no quota"
        elif chosen := dig(workload, "status.clusterName"):
            yield f"it has been sent to {chosen}"
        elif not dig(workload, "status.admissionChecks"):
            yield "its ClusterQueue has no admission check, so it is not dispatched"
        else:
            offered = ", ".join(dig(workload, "status.nominatedClusterNames", [])) or "no worker"
            yield f"it has quota, is offered to {offered}, and waits for its admission checks"
        yield from self._facts(self._manager)

    def _on_worker(self, worker: Cluster) -> Iterator[str]:
        job, workload = self._copy_on(worker), self._workload_on(worker)
        if job and self._kind.outcome(job):
            yield "its copy has ended"
        elif job and self._kind.is_suspended(job):
            yield "its copy is suspended"
        elif job:
            yield "it runs here" if self._kind.is_running(job) else "its copy may run, but is not running yet"
        elif workload:
            yield "it is admitted, but has no copy" if is_true(workload, "Admitted") else "it is not admitted"
        else:
            yield "it is not here"
        yield from _inactive(self._manager, kueue.MULTIKUEUE_CLUSTER, worker.name, must_exist=False)
        yield from self._facts(worker)

    def _facts(self, cluster: Cluster) -> Iterator[str]:
        if job := self._copy_on(cluster):
            yield f"{self._kind.name}: {summary(job) or 'no status'} {dig(job, 'status.message', '')}"
            yield from _pods(cluster._execution.families.descendants(cluster.name, job))
        workload = self._workload_on(cluster)
        for each in dig(workload, "status.conditions", []):
            if (each["type"], each["status"]) in (
                ("QuotaReserved", "False"),
                ("Evicted", "True"),
                ("Finished", "True"),
            ):
                yield f"Workload: {_worded(each)}"
        for each in dig(workload, "status.admissionChecks", []):
            if each["state"] != "Ready":
                yield f"check {each['name']} is {each['state']}: {dig(each, 'message', '')}".rstrip(": ")
                yield from _inactive(cluster, kueue.ADMISSION_CHECK, each["name"])
        if not is_true(self._workload, "Finished"):
            with suppress(RequestError):  # A fault may be on the test's own link.
                yield from self._lacking(cluster)

    def _lacking(self, cluster: Cluster) -> Iterator[str]:
        if cluster.find(NAMESPACE, self._namespace) is None:
            yield f"there is no Namespace {self._namespace}"
        elif queue := dig(self._workload, "spec.queueName") or labels_of(self._job).get(kueue.QUEUE_LABEL):
            yield from _inactive(cluster, kueue.LOCAL_QUEUE, queue, self._namespace)
            if behind := dig(cluster._latest(kueue.LOCAL_QUEUE, queue, self._namespace), "spec.clusterQueue"):
                yield from _inactive(cluster, kueue.CLUSTER_QUEUE, behind)
        try:
            self._kind.components(self._job, cluster)
        except MissingDependencyError as error:
            yield str(error)
        except (LookupError, TypeError, ValueError):  # An invalid job's own conditions say what is wrong with it.
            return

    def _failed_requests(self, cluster: Cluster) -> Iterator[str]:
        requests = [each for each in self._events if isinstance(each, Request) and each.cluster == cluster.name]
        for each in (each for each in requests if each.code >= 400 and each.client != TEST_CLIENT):
            if refusal := refusal_of(each):
                yield str(refusal)
            elif each.name in self._names and each.code != 409 and (each.code != 404 or each.verb == "create"):
                yield f"{each}: {each.message or 'a fault of the test answered'}"

    def _reported_events(self, cluster: Cluster) -> Iterator[str]:
        for each in self._events:
            if isinstance(each, Change) and (each.cluster, each.object["kind"]) == (cluster.name, "Event"):
                event, about = each.object, dig(each.object, "involvedObject", {})
                if about.get("name") in self._names and about.get("namespace") == self._namespace:
                    yield f"Event {event.get('reason')}: {event.get('message')}"

    def _logged_errors(self, cluster: Cluster) -> Iterator[str]:
        names = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, self._names))})(?![\w-])")
        for (name, home), controller in cluster._controllers.members.items():
            lines = controller._shown_log().splitlines() if home == cluster.name else ()
            for line in (each for each in lines if names.search(each) and not ROUTINE_ERRORS.search(each)):
                if text := _error_in(line):
                    yield f"{name} logged: {text}"

    def _copy_on(self, cluster: Cluster) -> Obj | None:
        return cluster._latest(self._kind.resource, name_of(self._job), self._namespace)

    def _workload_on(self, cluster: Cluster) -> Obj | None:
        return cluster._latest(kueue.WORKLOAD, self._workload_name, self._namespace)


def _pods(family: list[Obj]) -> Iterator[str]:
    if pods := [each for each in family if each["kind"] == POD.kind]:
        phases = Counter("being deleted" if is_terminating(each) else dig(each, "status.phase") for each in pods)
        yield f"pods: {', '.join(f'{count} {phase}' for phase, count in phases.items())}"
    reasons = {name_of(each): condition(each, "PodScheduled") for each in pods if not dig(each, "spec.nodeName")}
    by_reason = {_worded(reason): name for name, reason in reasons.items() if reason}
    yield from [f"Pod {name}: {reason}" for reason, name in by_reason.items()][:_MOST_OF_A_SORT]


def _inactive(
    cluster: Cluster, resource: Resource, name: str, namespace: str = "", *, must_exist: bool = True
) -> Iterator[str]:
    if (obj := cluster._latest(resource, name, namespace)) is None:
        yield from [f"there is no {resource.kind} {name}"] if must_exist else ()
    elif not is_true(obj, "Active"):
        active = condition(obj, "Active")
        yield f"{resource.kind} {name}: {_worded(active) if active else 'no controller has made it Active'}"


def _worded(found: Obj) -> str:
    return f"{found['type']}={found['status']} ({found.get('reason')}): {found.get('message', '')}".rstrip(": ")


def _error_in(line: str) -> str:
    """Go's controllers log a line of JSON, most of which is a trace."""
    try:
        entry = orjson.loads(line)
        return f"{entry['msg']}: {entry['error']}" if "error" in entry else ""
    except (ValueError, LookupError, TypeError):
        return line if _ERROR.search(line) else ""
