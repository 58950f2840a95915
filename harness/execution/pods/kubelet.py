"""The simulated kubelet of all of a cluster's nodes. It runs no container: the test says when one ends."""

from contextlib import suppress

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Trigger, Watch
from harness.execution.outcomes import Exit, JobOutcomes, Result
from harness.execution.pods import nodes, statuses
from harness.execution.pods.teardown import is_kept
from harness.jobs.kinds.batch_job import JOB
from harness.jobs.pods import has_ended
from harness.kube.errors import NotFoundError
from harness.kube.objects import Key, Obj, clone, controller_of, dig, is_terminating, key_of, name_of, uid_of
from harness.kube.resources import NODE, POD

# The Job controller waits up to this long after a pod's failure before it makes the next.
_LONGEST_BACKOFF = 600


class Kubelet:
    def __init__(self, outcomes: JobOutcomes, client: Client) -> None:
        self._client, self._outcomes = client, outcomes
        self._pods, self._nodes = client.cache.informer(POD), client.cache.informer(NODE, eager=True)
        self._directions = Trigger()
        outcomes.subscribe(self._wake)

    def watches(self) -> list[Watch | Trigger]:
        return [self._directions, Watch(POD, _if_bound), Watch(NODE, self._node_and_its_pods)]

    def reconcile(self, key: Key) -> None:
        if key.kind == NODE.kind:
            node, answers = self._client.cache.find(NODE, key.name), self._answers(key.name)
            if node and nodes.is_unreachable(node) == answers:
                nodes.set_conditions(node, answers=answers)
                self._client.update(nodes.with_taints(self._client.update_status(node), answers=answers))
        elif (pod := self._client.cache.find(POD, key.name, key.namespace)) and _if_bound(pod):
            with suppress(NotFoundError):
                self._serve(pod)

    def _answers(self, node: str) -> bool:
        return not self._outcomes.has_failed(self._client.cluster, node)

    def _serve(self, before: Obj) -> None:
        pod, node, goes = clone(before), before["spec"]["nodeName"], False
        if not self._nodes.find("", node):
            return
        if not self._answers(node):
            statuses.set_unreachable(pod)
        elif is_terminating(pod):
            if goes := not is_kept(pod, self._outcomes):
                statuses.kill(pod)
        elif not statuses.has_started(pod) and self._outcomes.is_stalled("startup"):
            statuses.wait(pod)
        elif not has_ended(pod):
            self._run(pod)
        if pod["status"] != before["status"]:
            self._client.update_status(pod)
        if goes and dig(pod, "metadata.deletionGracePeriodSeconds"):
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid_of(pod)}}
            self._client.call("DELETE", POD.path(*key_of(pod)[1:]), options)

    def _run(self, pod: Obj) -> None:
        if not statuses.has_started(pod):
            statuses.start(pod)
        owner = controller_of(pod) or {}
        ending = self._outcomes.ending(owner["uid"]) if owner.get("kind") == JOB.kind else None
        for container in statuses.running_containers(pod):
            if how := self._outcomes.exit_of(pod, container["name"]):
                statuses.end_container(pod, container, how)
            elif ending:
                self._end_for_good(pod, container, Exit(int(ending.result is not Result.SUCCEEDED), ending.message))
        statuses.conclude(pod)

    def _end_for_good(self, pod: Obj, container: Obj, how: Exit) -> None:
        """The Job is to fail, so the minutes that its retries would take are skipped."""
        if statuses.restarts(pod, how):
            job = self._client.find(JOB, dig(controller_of(pod), "name"), key_of(pod).namespace)
            statuses.crash_loop(container, how, dig(job, "spec.backoffLimit", 0))
        else:
            statuses.end_container(pod, container, how, ago=_LONGEST_BACKOFF if how.code else 0)

    def _node_and_its_pods(self, node: Obj) -> list[Key]:
        own = [each for each in self._pods.objects() if dig(each, "spec.nodeName") == name_of(node)]
        return [key_of(each) for each in (node, *own)]

    def _wake(self, run_id: str | None) -> None:
        for each in (*self._nodes.objects(), *self._pods.objects()):
            if run_id in (None, uid_of(each), dig(controller_of(each), "uid", "")):
                self._directions.fire(key_of(each))


def _if_bound(pod: Obj) -> list[Key]:
    return [key_of(pod)] if dig(pod, "spec.nodeName") else []
