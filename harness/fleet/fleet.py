"""A manager and its workers: what the `fleet` fixture gives."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar, get_args

from harness.controllers.controller import Controller
from harness.documents import validated
from harness.errors import WrongTypeError
from harness.execution.execution import Execution
from harness.execution.outcomes import Stall
from harness.fleet.cluster import Cluster
from harness.fleet.faults import ActiveFault, Faults, LinkHandle
from harness.fleet.job import Job
from harness.fleet.submission import Manifest, Submitter, objects_in
from harness.history.history import History
from harness.history.progress.standing import Standing
from harness.kube.resources import Catalog
from harness.kube.spelling import as_text, unknown
from harness.links.faults import Fault
from harness.systems.spec import FleetSpec

_T = TypeVar("_T")


class Settling(Protocol):
    @property
    def look(self) -> float: ...

    def standing(self) -> Standing: ...

    def wait_idle(self, seconds: float | None) -> None: ...

    def require(self) -> None: ...


class Fleet:
    """One test's manager cluster and worker clusters, from the `fleet` fixture or from `open_fleet`.

    ```python
    from harness import jobs


    def test_a_job_runs_on_the_worker_with_room(fleet):
        full, free = fleet.workers
        full.set_quota(cpu=0)

        job = fleet.submit(jobs.rayjob("train"))

        assert job.wait_running() is free
        job.succeed()
        assert job.wait_finished()["status"]["jobStatus"] == "SUCCEEDED"
    ```

    `manager` is a `Cluster`, `workers` and `clusters` are lists of them, and `history` records what happens on them.
    `seed` is for the test's random choices. Kubernetes objects are plain dicts, and there is nothing to clean up.

    The apiservers are real, but no container runs. Stand-ins write each job's status, unless `operators` lists a real
    one. Unless the run has a real Kueue, the harness's reference controllers play MultiKueue, and they are not Kueue.
    `system` and `kueue_version` tell which is under test.
    """

    def __init__(
        self,
        spec: FleetSpec,
        seed: int,
        clusters: list[Cluster],
        execution: Execution,
        faults: Faults,
        expecting: Callable[[re.Pattern[str], float | None], AbstractContextManager[None]],
        progress: Settling,
    ) -> None:
        self.clusters = clusters
        """A list of every `Cluster`: the manager, and then the workers."""
        self.manager, *self.workers = clusters
        """The `Cluster` that jobs are submitted to, and the list of those that run them, in the topology's order."""
        self.history: History = faults.waiter.history
        """The `History` of this test: every change, request and watch event so far."""
        self.seed = seed
        """A number to seed the test's random choices with. It derives from `--fleet-seed` and the test's id."""
        self._spec = spec
        self._waiter = faults.waiter
        self._execution = execution
        self._faults = faults
        self._expecting = expecting
        self._progress = progress
        self._blocks = self.manager._blocks
        self._submitter = Submitter(spec, clusters, self._waiter, execution)

    @property
    def system(self) -> str:
        """What is under test, as reports name it, such as `reference controllers (not Kueue)` or `Kueue v0.19.2`."""
        return self._spec.label

    @property
    def kueue_version(self) -> str | None:
        """The version that the manager's Kueue has now, such as `v0.19.2`. It is None on the reference."""
        return self._spec.manager.version or None

    @property
    def operators(self) -> dict[str, str]:
        """The real operators that run here, with their versions, such as `{"kuberay": "v1.6.2"}`.

        It is empty if all are stand-ins. A version is empty if the program tells none.
        """
        return self._execution.versions

    def cluster(self, name: str | Cluster) -> Cluster:
        """Return the `Cluster` with this name, such as `worker1`. Raises `InputError` if there is none."""
        name = self.history.vocabulary.cluster(name)
        return next(each for each in self.clusters if each.name == name)

    def submit(self, manifest: Manifest, *, queue: str | None = None, priority: str | None = None) -> Job:
        """Create a job on the manager, and return its `Job` without waiting for it to run.

        ```python
        job = fleet.submit(jobs.rayjob("train", workers={"small": 2}, requests={"cpu": 2}))
        worker = job.wait_running()
        ```

        `manifest` is a builder's result, a dict, a list of dicts or the path of a YAML file. Whatever it holds beside
        the job, such as a runtime, is applied to every cluster first. The job goes to the LocalQueue `queue`, else to
        the one that it names, else to the fleet's. `queue=""` adds no queue label. The Pods of one group are one job. A
        Pod, Deployment, StatefulSet or LeaderWorkerSet is the job only if there is none of another kind. `priority`
        names a WorkloadPriorityClass, which the test must have applied.

        Raises `InputError` unless the manifest holds exactly one job, and `ApiError` if a cluster refuses an object.
        The test is skipped if the run lacks the job's kind.
        """
        __tracebackhide__ = True
        return self._submitter.submit(manifest, queue, priority)

    def apply(self, manifest: Manifest) -> None:
        """Create or update objects on every cluster, from a dict, a list of dicts or the path of a YAML file."""
        self._submitter.apply_everywhere(*objects_in(manifest))

    def eventually(self, check: Callable[[], _T], *, what: str | None = None, timeout: float | None = None) -> _T:
        """Call `check` now and after each change on any cluster until it passes, and return its result.

        ```python
        job = fleet.submit(jobs.job("train"))
        fleet.eventually(lambda: is_true(job.workload, "Admitted"), what="the job to be admitted")
        ```

        A check passes by returning something true or, if it is a `def` that returns no value, by not raising. Only
        `AssertionError` and `NotFoundError` mean "not yet": any other exception is a bug, and is raised at once. A
        check that could never fail, such as one that returns a generator, is refused with `InputError`.

        After `timeout` seconds it raises `WaitTimeoutError`, whose message has `what` and the last state of each
        cluster. The default is `--fleet-timeout`, which is 30 s unless you set it. Time during which a hunt or a replay
        holds traffic does not count.
        """
        __tracebackhide__ = True
        return self._waiter.eventually(check, what, timeout)

    def consistently(
        self, check: Callable[[], object], *, what: str | None = None, seconds: float | None = None
    ) -> None:
        """Require `check` to pass now, and after each change for `seconds`. Raises `AssertionError` if it does not.

        ```python
        for worker in fleet.workers:
            worker.set_quota(cpu=0)
        job = fleet.submit(jobs.job("train"))
        fleet.consistently(lambda: not is_true(job.workload, "Admitted"), what="the job waits")
        ```

        `check` is written as for `eventually`, and `what` describes it in the error. Without `seconds`, it looks until
        the controllers have been idle for 0.3 s, for 1.5 s with Kueue, pods or a controller of your own, or for 3.5 s
        with the real KubeRay. It also waits for a Python reconcile that is running, or is due within 5 s. It stops
        following traffic that has not died down after 5 s, and it does not wait for what a fault is holding.
        """
        __tracebackhide__ = True
        look = self._progress.look if seconds is None else seconds
        self._waiter.consistently(check, what, look, outlasts=seconds is None)

    def wait_idle(self, seconds: float | None = None) -> None:
        """Wait until the controllers have done all that they are going to do at once, as `consistently` does.

        It lets a step take effect when you cannot say what the effect should be. Otherwise wait for that effect. With
        `seconds`, it waits at least that long, such as for a timeout to run out.
        """
        __tracebackhide__ = True
        self._progress.wait_idle(seconds)

    def assert_progress(self) -> None:
        """Wait until the fleet has recovered from all that the test did, and raise `AssertionError` if it does not.

        ```python
        job = fleet.submit(jobs.rayjob("train"))
        with fleet.link(job.wait_running()).cut():
            job.succeed()
            fleet.wait_idle()
        fleet.assert_progress()
        ```

        Each job that fits somewhere must run on one worker, each result must have reached the manager, all quota must
        be back, and no running job may have been stopped without a cause. It first waits out the system's
        [timers and back-offs](explore.md#what-is-checked). Raises `InputError` while a fault or a stall is in force, or
        a controller is killed. The test is skipped if it has an elastic job, or one whose pods Kueue gates.
        """
        __tracebackhide__ = True
        self._progress.require()

    def stall(self, step: Stall) -> AbstractContextManager[None]:
        """Return a `with` block in which no job gets past `step`.

        ```python
        with fleet.stall("startup"):
            job = fleet.submit(jobs.rayjob("train"))
            worker = job.wait_dispatched()
            fleet.consistently(lambda: not job.is_running_on(worker))
        job.wait_running()
        ```

        At `"startup"` a job's pods do not become ready. At `"submission"` a RayJob's cluster is up, but its application
        stays pending; other kinds have no such step. At `"teardown"` a job that has been suspended keeps its pods.
        Raises `InputError` in a fleet with no operators and no pods. The test fails if it never enters the block.
        """
        if as_text(step, "step") not in get_args(Stall):
            raise unknown("step", step, get_args(Stall))
        return self._blocks.add(f"fleet.stall({step!r})", self._execution.stall(step))

    def link(self, cluster: Cluster | str, *, client: Controller | str | None = None) -> LinkHandle:
        """Return a `LinkHandle`, with which to cut or disturb the links from `client` into a cluster.

        ```python
        job = fleet.submit(jobs.rayjob("train"))
        worker = job.wait_running()
        with fleet.link(worker).cut():
            job.succeed()
            fleet.consistently(lambda: job.is_running_on(fleet.manager))
        job.wait_finished()
        ```

        `client` is a `Controller` or a name such as `kueue@worker1`. By default it is every controller on the manager.
        The test has a link of its own, so it can still read the cluster.
        """
        words = self.history.vocabulary
        return LinkHandle(
            self.inject, words.client(f"*@{self.manager.name}" if client is None else client), words.clusters(cluster)
        )

    def inject(self, action: str | Fault, **settings: Any) -> ActiveFault:
        """Put a fault in force until its `with` block or else the test ends, and return its `ActiveFault`.

        ```python
        fleet.inject("drop-response", client="kueue@manager", verb="create", resource="RayJob", times=1)
        fleet.submit(jobs.rayjob("train")).wait_running()
        ```

        `action` is one of those that `Fault` lists, such as `hold`, `answer` or `crash`, or else a whole `Fault`.
        `settings` are the other fields of `Fault`, and one that is wrong raises `InputError`. A fault that never fires
        fails the test.
        """
        __tracebackhide__ = True
        fields = action.model_dump(exclude_unset=True) if isinstance(action, Fault) else {"action": action}
        return self._faults.inject(validated(Fault, fields | settings, "the fault"))

    def expect_problem(
        self, match: str | re.Pattern[str], *, timeout: float | None = None
    ) -> AbstractContextManager[None]:
        """Return a `with` block that expects a finding: a problem for which the harness itself would fail the test.

        ```python
        with fleet.expect_problem(match="never fired"), fleet.inject("answer", client="test", resource="Secret"):
            fleet.manager.list("ConfigMap")
        ```

        `match` is a regular expression, and excuses every finding so far whose text it is found in. If such a finding
        interrupts a wait, the block ends early. Otherwise the block waits for one at its end, for `timeout` seconds or
        else `--fleet-timeout`. The test fails if none comes, or if it never enters the block.

        A dead control plane cannot be expected. A `match` that fits the empty text raises `InputError`.
        """
        if not isinstance(match, str | re.Pattern) or (pattern := re.compile(match)).search(""):
            raise WrongTypeError("match", f"{match!r} would excuse any finding; give some of the expected one's text")
        call = f"fleet.expect_problem({pattern.pattern!r})"
        return self._blocks.add(call, self._expecting(pattern, timeout), holds_jobs_up=False)

    def require(self, *features: str) -> None:
        """Skip the test, with the reason, unless the run has all of `features`.

        Each is a job kind such as `"RayJob"`, `"pods"`, or `"controller-manager"`, which runs the garbage collector and
        the TTL controller. Any other name raises `InputError`.
        """
        catalog = Catalog(kind.resource for kind in self._spec.kinds)
        for feature in [as_text(each, "kind") for each in features]:
            found = catalog.find(feature)
            if feature == "controller-manager":
                self.manager._binaries.require_controller_manager()
            elif feature == "pods":
                self._execution.require_pods()
            elif names := [kind.name for kind in self._spec.kinds if kind.name == feature or kind.resource == found]:
                self._spec.require_kind(feature if feature in names else names[0])
            else:
                raise unknown(
                    "feature", feature, ["controller-manager", "pods", *(kind.name for kind in self._spec.kinds)]
                )

    def __repr__(self) -> str:
        return f"<Fleet of {', '.join(self._spec.systems)}: {self.system}>"
