"""One cluster, as its test sees it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness.controllers.client_tracer import ClientTracer
from harness.controllers.controller import Controller
from harness.controllers.controllers import Controllers, ControllerSpec
from harness.controllers.python.reconciler import Factory
from harness.documents import validated
from harness.errors import InputError, WrongTypeError
from harness.execution.execution import Execution
from harness.execution.outcomes import Exit
from harness.fleet.admission_check import AdmissionCheck, add_to_queue
from harness.fleet.node import Node, end_pod
from harness.fleet.with_blocks import Blocks
from harness.fleet.worker_kubeconfigs import WorkerKubeconfig
from harness.history.changes import Slot, slot_of
from harness.history.checks.check import Check, NotYet
from harness.history.vocabulary import SUBRESOURCES
from harness.history.waiting import Waiter
from harness.jobs.pods import resource_amounts
from harness.jobs.usage import format_amounts, parse_amounts, total
from harness.kube.api import Api, Kind
from harness.kube.conditions import condition, is_true
from harness.kube.errors import NotFoundError
from harness.kube.kueue import CLUSTER_QUEUE
from harness.kube.kueue_versions import OLD_API_VERSION, at_current_version
from harness.kube.objects import Obj, dig, name_of, namespace_of
from harness.kube.quantities import Quantity, parse_quantity
from harness.kube.resources import NODE, POD, Resource
from harness.kube.spelling import as_text, check_name, check_namespace, unknown
from harness.links.links import Links
from harness.links.patterns import among
from harness.links.records import TEST_CLIENT
from harness.planes.plane import Plane
from harness.systems.system import System
from harness.systems.wiring import CLUSTER_QUEUE_NAME
from harness.topology.schema import ReconcilerSpec
from harness.topology.topology import SYSTEM_NAME

_OTHER_STANDARD_RESOURCES = ("pods", "hugepages-")


class Cluster(Api):
    """One cluster of a fleet, such as `fleet.manager`. Its calls go through the test's own link.

    ```python
    worker = fleet.workers[0]
    worker.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}})
    worker.patch("ConfigMap", "notes", {"data": {"colour": "green"}})
    assert worker.get("ConfigMap", "notes")["data"] == {"colour": "green"}
    assert worker.find("ConfigMap", "missing") is None
    ```

    Objects are plain dicts. A `kind` is written `"RayJob"`, `"rayjobs"`, `"rayjobs.ray.io"` or as a `Resource`, and one
    that the cluster does not serve raises `InputError`. A `namespace` that is left out is the fleet's, except in
    `list`. Writes ask for strict validation, so an unknown field is refused.

    A refused request raises `ApiError`, and one with no answer raises `UnreachableError`. A cluster cannot be used
    after its test has ended.
    """

    def __init__(
        self,
        system: System,
        plane: Plane,
        links: Links,
        waiter: Waiter,
        controllers: Controllers,
        tracer: ClientTracer,
        execution: Execution,
        blocks: Blocks,
    ) -> None:
        name = system.cluster.name
        super().__init__(
            links.link(TEST_CLIENT, name).connection,
            catalog=plane.catalog,
            namespace=links.namespace,
            guard=lambda method, url: tracer.before_request(TEST_CLIENT, self, name, method, url),
            owner=waiter.history,
        )
        self.name = self._as_cluster = name
        """What the topology calls it, such as `manager` or `worker1`."""
        self._system = system
        self._binaries = plane.binaries
        self._links = links
        self._waiter = waiter
        self._history = waiter.history
        self._controllers = controllers
        self._execution = execution
        self._blocks = blocks

    @property
    def kubeconfig(self) -> Path:
        """The path of a file with which kubectl can reach this cluster until the test ends."""
        self._admit("GET", "kubeconfig")
        return self._links.kubeconfig(TEST_CLIENT, self.name)

    def set_quota(self, **amounts: Quantity) -> None:
        """Set the ClusterQueue's quota, as in `set_quota(cpu=4, memory="8Gi")`, and wait for its controller to see it.

        `gpu` is short for `nvidia.com/gpu`. Resources that you leave out keep their quota. There is no wait while the
        `kueue` controller is killed. Raises `InputError` for an unknown resource or for none, and `ValueError` for an
        amount that is negative or no quantity.
        """
        __tracebackhide__ = True
        if not amounts:
            raise WrongTypeError("set_quota", "it was given no amount; give one, such as cpu=4")
        queue = self._cluster_queue()
        groups = queue["spec"]["resourceGroups"]
        for name, amount in resource_amounts(amounts).items():
            if parse_quantity(amount) < 0:
                raise ValueError(f"the quota for {name} is {amount}; use 0 or more")
            group = next((each for each in groups if name in each["coveredResources"]), groups[0])
            if name not in group["coveredResources"]:
                if "/" not in name and not name.startswith(_OTHER_STANDARD_RESOURCES):
                    known = ["gpu", *group["coveredResources"]]
                    raise unknown("resource", name, known, f"give its full name, such as example.com/{name}")
                group["coveredResources"].append(name)
                for flavor in group["flavors"]:
                    flavor["resources"].append({"name": name, "nominalQuota": "0"})
            next(each for each in group["flavors"][0]["resources"] if each["name"] == name)["nominalQuota"] = amount
        self._wait_until_seen(self.patch(CLUSTER_QUEUE, name_of(queue), {"spec": {"resourceGroups": groups}}), "quota")

    def add_check(self, name: str, *, flavors: Sequence[str] = (), queue: str | None = None) -> AdmissionCheck:
        """Add an active AdmissionCheck to the ClusterQueue, beside those that it has, and return it for deciding.

        ```python
        budget = fleet.manager.add_check("budget")
        job = fleet.submit(jobs.job("train"))
        budget.decide(job, "Ready")
        job.wait_running()
        ```

        With `flavors`, only a Workload that is given one of those needs it. `queue` names another ClusterQueue. It
        waits as `set_quota` does. Raises `InputError` if the name is taken, or the queue has no such flavor.
        """
        __tracebackhide__ = True
        chosen = self._cluster_queue() if queue is None else self.get(CLUSTER_QUEUE, queue)
        # The controller may hear of the queue's change before it hears that the check is active.
        self._wait_until_seen(add_to_queue(self, chosen, name, flavors), "check", as_active=is_true(chosen, "Active"))
        return AdmissionCheck(name, self, self.name, self._waiter)

    def worker_kubeconfig(self, worker: "Cluster | str") -> Obj:
        """Return, as a dict, the kubeconfig in the Secret with which this manager reaches `worker`.

        Raises `InputError` unless a MultiKueueCluster here has the worker's name and takes a kubeconfig from a Secret.
        """
        return self._kubeconfig_for(worker).read()

    def set_worker_kubeconfig(
        self, worker: "Cluster | str", kubeconfig: Obj | str | None = None, *, server: str | None = None
    ) -> None:
        """Replace that kubeconfig with a dict or a text, or with `server=` change only the address in it.

        ```python
        manager, worker = fleet.manager, fleet.workers[0]
        kubeconfig = manager.worker_kubeconfig(worker)
        kubeconfig["users"][0]["user"]["token"] = "expired"
        manager.set_worker_kubeconfig(worker, kubeconfig)
        manager.wait("MultiKueueCluster", worker.name, lambda cluster: not is_true(cluster, "Active"))
        ```

        It does not wait for the manager to notice. To undo it, set what `worker_kubeconfig` returned before.
        """
        self._kubeconfig_for(worker).write(kubeconfig, server)

    def reserved(self) -> dict[str, str]:
        """Return what the ClusterQueue's status shows as taken from its quota, such as `{"cpu": "4"}`.

        It adds up all flavors, and leaves out resources of which nothing is taken. GPUs are under `nvidia.com/gpu`.
        The status lags behind an admission, so wait for the amount that you expect.
        """
        totals = total(
            parse_amounts({each["name"]: each["total"] for each in flavor["resources"]})
            for flavor in dig(self._cluster_queue(), "status.flavorsReservation", [])
        )
        return format_amounts({name: amount for name, amount in totals.items() if amount})

    def wait(
        self,
        kind: Kind,
        name: str,
        until: Callable[[Obj], object] = bool,
        namespace: str | None = None,
        *,
        timeout: float | None = None,
    ) -> Obj:
        """Wait until the object exists and `until(object)` passes, and return the object.

        ```python
        worker = fleet.submit(jobs.rayjob("train")).wait_dispatched()
        worker.wait("RayJob", "train", lambda copy: dig(copy, "status.jobStatus") == "RUNNING")
        ```

        By default it is enough that the object exists. `until` is a check, and `timeout` a limit, as in
        `Fleet.eventually`. Raises `WaitTimeoutError` when the time is up.
        """
        __tracebackhide__ = True

        check = Check(until, self._waiter.sources)

        def found() -> Obj:
            __tracebackhide__ = True
            try:
                obj = self.get(kind, name, namespace)
            except NotFoundError as error:
                raise NotYet(f"The last check raised: {error}") from None
            check.passing(obj)
            return obj

        state = "exist" if until is bool else f"satisfy {check}"
        return self._waiter.passing(found, f"{self.resource(kind).kind} {name} on {self.name} to {state}", timeout)

    def wait_gone(self, kind: Kind, name: str, namespace: str | None = None, *, timeout: float | None = None) -> None:
        """Wait until the object does not exist. Raises `WaitTimeoutError` after `timeout`, or `--fleet-timeout`."""
        __tracebackhide__ = True
        what = f"{self.resource(kind).kind} {name} to be gone from {self.name}"
        self._waiter.eventually(lambda: self.find(kind, name, namespace) is None, what, timeout)

    def resource(self, kind: Kind, api_version: str | None = None) -> Resource:
        """Return the `Resource` that a kind stands for here. Raises `InputError` if the cluster does not serve it.

        `api_version` chooses among several versions. The result's `path` gives what `call` needs.
        """
        name, own = as_text(kind, "kind"), self._history.vocabulary.job_kinds
        if name in own and not self._catalog.find(name):
            name = as_text(own[name], "kind")
        return super().resource(name, kind.api_version if isinstance(kind, Resource) else api_version)

    def controller(self, name: str = SYSTEM_NAME) -> Controller:
        """Return the `Controller` of that name on this cluster. Raises `InputError` if there is none.

        The default is the system under test, which is named `kueue` even when it is the reference. `operators`
        is all that runs jobs there, real or stand-in. With pods there are also `kubelet`, `kube-scheduler` and
        `kube-controller-manager`, and each real operator has its name in `--operator`.
        """
        name = as_text(name, "client").removesuffix(f"@{self.name}")
        if found := self._controllers.named(name, self.name):
            return found
        here = [each for each, cluster in self._controllers.members if cluster == self.name]
        raise unknown("controller", name, here, f"{self.name} has {', '.join(here) or 'none'}")

    def node(self, name: str) -> Node:
        """Return the `Node` of that name, such as a pod's `spec.nodeName`. Raises `InputError` if there is none.

        The test is skipped in a fleet without pods.
        """
        self._execution.require_pods()
        if as_text(name, "name") not in (names := [name_of(each) for each in self.list(NODE)]):
            raise unknown("node", name, names)
        return Node(name, self.name, self._execution.outcomes, self._waiter, self._blocks)

    def end_pod(self, pod: Obj | str, *, exit_code: int = 0, message: str = "", namespace: str | None = None) -> None:
        """Wait until a pod runs, have its containers exit with `exit_code`, and return once its status shows that.

        ```python
        import pytest

        from harness import is_true, jobs


        @pytest.mark.fleet(pods=True)
        def test_one_pod_is_killed(fleet):
            job = fleet.submit(jobs.job("train", pods=2, spec={"backoffLimit": 0}))
            job.wait_running().end_pod(job.pods()[0], exit_code=137)
            assert is_true(job.wait_finished(), "Failed")
        ```

        `pod` is the object or its name. If its `restartPolicy` says so, the containers start again at once. `message`
        is their termination message. The test is skipped in a fleet without pods.
        """
        __tracebackhide__ = True
        self._execution.require_pods()
        if type(exit_code) is not int or exit_code not in range(256):
            raise WrongTypeError("exit_code", f"{exit_code!r} is no exit code; give a number from 0 to 255")
        name, namespace = (name_of(pod), namespace_of(pod)) if isinstance(pod, dict) else (pod, namespace)
        slot = slot_of(self.name, self.get(POD, name, namespace))
        end_pod(slot, Exit(exit_code, as_text(message, "message")), self._execution.outcomes, self._waiter)

    def start(self, factory: Factory, *, name: str | None = None) -> Controller:
        """Run one more Python `Reconciler` here until the test ends, and return its `Controller` once it is ready.

        `factory`, usually the class, is called with a `Client`. `name` is by default the factory's, in lower case.
        Raises `ValueError` if a controller here has that name already.
        """
        fields = {"factory": factory, **({"name": name} if name else {})}
        spec = validated(ReconcilerSpec, fields, f"{self.name}.start()")
        self._controllers.start([ControllerSpec(spec.name, [self.name], spec.factory or factory)], [self.name])
        return self.controller(spec.name)

    def __repr__(self) -> str:
        return f"<Cluster {self.name}>"

    def _path(self, resource: Resource, name: str, namespace: str | None, subresource: str = "") -> str:
        check_name(as_text(name, "name"), [resource])
        return super()._path(resource, name, namespace, among(subresource, "subresource", SUBRESOURCES))

    def _write(self, method: str, obj: Obj, **options: Any) -> Obj:
        return super()._write(method, self._as_served(obj), **options)

    def _as_served(self, obj: Obj) -> Obj:
        if obj["apiVersion"] != OLD_API_VERSION or self._system.answers_conversions:
            return obj
        return obj if self._catalog.find(obj["kind"], OLD_API_VERSION) else at_current_version(obj)

    def _namespace(self, given: str | None, default: str) -> str:
        if (namespace := super()._namespace(given, default)) not in (default, *self._history.vocabulary.namespaces):
            self._history.catch_up()
            check_namespace(namespace, self._history.vocabulary.namespaces)
        return namespace

    def _kubeconfig_for(self, worker: "Cluster | str") -> WorkerKubeconfig:
        return WorkerKubeconfig(self, self.name, as_text(worker, "cluster"), self._system.namespace)

    def _wait_until_seen(self, queue: Obj, change: str, *, as_active: bool = False) -> None:
        __tracebackhide__ = True

        def observed() -> bool:
            latest = self._latest(CLUSTER_QUEUE, name_of(queue))
            is_current = dig(condition(latest, "Active"), "observedGeneration", 0) >= queue["metadata"]["generation"]
            return is_current and (is_true(latest, "Active") or not as_active)

        if self.controller().running:
            self._waiter.eventually(observed, f"{self.name}'s controller to see its new {change}")

    def _cluster_queue(self) -> Obj:
        """The harness's own or, with `wiring: own`, the only one."""
        if queue := self.find(CLUSTER_QUEUE, CLUSTER_QUEUE_NAME):
            return queue
        if len(queues := self.list(CLUSTER_QUEUE)) != 1:
            raise InputError(
                self.name, f"has {len(queues)} ClusterQueues; use `get` or `patch` on the one that you mean"
            )
        return queues[0]

    def _latest(self, resource: Resource, name: str, namespace: str = "") -> Obj | None:
        """From the history, which costs no request. It is current once a wait has begun."""
        return self._history.latest(Slot(self.name, resource.group, resource.kind, namespace, name))
