"""The stand-in for the LeaderWorkerSet controller. It makes StatefulSets, whose own controller makes the pods."""

from collections.abc import Iterable

from harness.controllers.python.reconciler import Admission, Watch, Webhook
from harness.execution.standins.stand_in import StandIn, child_of
from harness.jobs.gated import replicas_of
from harness.jobs.kinds.apps import STATEFULSET
from harness.jobs.kinds.leaderworkerset import LEADERWORKERSET, group_size
from harness.kube.conditions import is_true, set_condition
from harness.kube.objects import Key, Obj, clone, dig, ensure, is_terminating, labels_of, name_of, namespace_of
from harness.kube.resources import POD

_PREFIX = "leaderworkerset.sigs.k8s.io"
_NAME, _GROUP, _WORKER = f"{_PREFIX}/name", f"{_PREFIX}/group-index", f"{_PREFIX}/worker-index"


class LeaderWorkerSetOperator(StandIn):
    def watches(self) -> Iterable[Watch]:
        return [*super().watches(), Watch(STATEFULSET, _set_of), Watch(POD, _set_of)]

    def webhooks(self) -> Iterable[Webhook]:
        return [Webhook(LEADERWORKERSET, _set_defaults)]

    def operate(self, job: Obj) -> None:
        if is_terminating(job):
            return
        leaders = self.create_if_absent(job, STATEFULSET, _leaders(job))
        if leaders["spec"]["replicas"] != replicas_of(job):
            self.client.update({**leaders, "spec": leaders["spec"] | {"replicas": replicas_of(job)}})
        listed = self.client.cache.list(POD, namespace_of(job))
        pods = [self._indexed(each) for each in listed if _set_of(each) == self.keys(job) and not is_terminating(each)]
        ready = [self._is_group_ready(job, each) for each in pods if labels_of(each)[_WORKER] == "0"]
        self.save_status(job, _with_status(job, len(ready), sum(ready)))

    def _indexed(self, pod: Obj) -> Obj:
        """The real controller's webhook adds this label as the pod is created."""
        label = _GROUP if labels_of(pod).get(_WORKER) == "0" else _WORKER
        if label in labels_of(pod):
            return pod
        pod["metadata"]["labels"][label] = name_of(pod).rpartition("-")[2]
        return self.client.update(pod)

    def _is_group_ready(self, lws: Obj, leader: Obj) -> bool:
        is_ready, wanted = is_true(leader, "Ready"), group_size(lws) - 1
        if not wanted or (dig(lws, "spec.startupPolicy") == "LeaderReady" and not is_ready):
            return is_ready
        workers = self.create_if_absent(leader, STATEFULSET, _workers(lws, leader))
        return is_ready and bool(dig(workers, "status.readyReplicas") == wanted)


def _set_defaults(admission: Admission) -> None:
    """Kueue's webhook writes an empty type, which the CRD refuses."""
    strategy = ensure(admission.object, "spec.rolloutStrategy")
    strategy["type"] = strategy.get("type") or "RollingUpdate"


def _set_of(obj: Obj) -> list[Key]:
    name = labels_of(obj).get(_NAME)
    return [Key(LEADERWORKERSET.kind, namespace_of(obj), name)] if name else []


def _leaders(lws: Obj) -> Obj:
    group = lws["spec"]["leaderWorkerTemplate"]
    template = group.get("leaderTemplate") or group["workerTemplate"]
    return _stateful_set(lws, lws, template, {_WORKER: "0"}, {}, replicas=replicas_of(lws))


def _workers(lws: Obj, leader: Obj) -> Obj:
    template, labels = lws["spec"]["leaderWorkerTemplate"]["workerTemplate"], {_GROUP: labels_of(leader)[_GROUP]}
    annotations = {f"{_PREFIX}/leader-name": name_of(leader)}
    return _stateful_set(
        lws, leader, template, labels, annotations, replicas=group_size(lws) - 1, ordinals={"start": 1}
    )


def _stateful_set(lws: Obj, owner: Obj, template: Obj, labels: Obj, annotations: Obj, **spec: object) -> Obj:
    template, selector = clone(template), {_NAME: name_of(lws), **labels}
    ensure(template, "metadata.labels").update(selector)
    ensure(template, "metadata.annotations").update(annotations, **{f"{_PREFIX}/size": str(group_size(lws))})
    spec |= {"serviceName": name_of(lws), "podManagementPolicy": "Parallel"}
    spec |= {"selector": {"matchLabels": selector}, "template": template}
    return child_of(owner, STATEFULSET, {"name": name_of(owner), "labels": {_NAME: name_of(lws)}}, spec=spec)


def _with_status(lws: Obj, groups: int, ready: int) -> Obj:
    updated, is_available = clone(lws), ready == replicas_of(lws)
    ensure(updated, "status").update(replicas=groups, updatedReplicas=groups, readyReplicas=ready)
    set_condition(updated, "Available", is_available, "AllGroupsReady")
    set_condition(updated, "Progressing", not is_available, "GroupsProgressing")
    return updated
