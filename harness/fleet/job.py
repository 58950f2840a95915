"""A job that a test has submitted to the manager."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from harness.errors import InputError, WrongTypeError
from harness.execution.execution import Execution
from harness.execution.outcomes import Ending, Result
from harness.fleet.cluster import Cluster
from harness.fleet.explanation import Explanation
from harness.history.changes import slot_of
from harness.history.waiting import Waiter
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, clone, dig, is_terminating, labels_of, name_of, namespace_of, uid_of
from harness.kube.resources import POD

_T = TypeVar("_T")


class Job:
    """A job on the manager and its copies on the workers, as `Fleet.submit` returns it.

    ```python
    job = fleet.submit(jobs.rayjob("train"))
    worker = job.wait_running()
    assert job.on(worker)["status"]["jobStatus"] == "RUNNING"
    job.fail("out of memory")
    assert job.wait_finished()["status"]["jobStatus"] == "FAILED"
    ```

    No container runs, so a job keeps running until the test ends it with `succeed`, `fail` or `stop`.
    `kind`, `name` and `namespace` say which job this is. A cluster is given as a `Cluster` or by name. A wait raises
    `WaitTimeoutError` after `timeout` seconds. The default is `--fleet-timeout`, which is 30 s unless you set it.
    """

    def __init__(
        self, kind: JobKind, created: Obj, clusters: Sequence[Cluster], waiter: Waiter, execution: Execution
    ) -> None:
        self.kind = kind.name
        """The name of its kind, such as `RayJob`, which any call takes as a kind. Volcano's is `VolcanoJob`."""
        self.name = name_of(created)
        """Its `metadata.name`, even if the apiserver generated that."""
        self.namespace = namespace_of(created)
        """The namespace that its manifest gave, or else the fleet's."""
        self._uid = uid_of(created)
        self._kind = kind
        self._created = created
        self._manager, *self._workers = clusters
        self._waiter = waiter
        self._history = waiter.history
        self._execution = execution
        self._workload_name: str | None = None
        waiter.jobs.append(self)

    # Reading

    def on(self, cluster: Cluster | str) -> Obj | None:
        """Return the job as that cluster has it now, or None if it is not there."""
        return self._cluster(cluster).find(self._kind.resource, self.name, self.namespace)

    @property
    def workload(self) -> Obj:
        """The manager's Workload as it is now. Reading this waits for the Workload to be created.

        Raises `NotFoundError` if it has been deleted since.
        """
        __tracebackhide__ = True
        return self._manager.get(kueue.WORKLOAD, self._wait_for_workload(), self.namespace)

    def workload_on(self, cluster: Cluster | str) -> Obj | None:
        """Return the job's Workload as that cluster has it now, or None. It first waits for the manager to make one."""
        __tracebackhide__ = True
        return self._cluster(cluster).find(kueue.WORKLOAD, self._wait_for_workload(), self.namespace)

    def is_running_on(self, cluster: Cluster | str) -> bool:
        """Return whether the job's status on that cluster shows it at work. On the manager, that is a mirror."""
        job = self.on(cluster)
        return job is not None and self._kind.is_running(job)

    def pods(self, cluster: Cluster | str | None = None) -> list[Obj]:
        """Return the job's pods as they are now, on that cluster or else on all, the manager too.

        ```python
        import pytest

        from harness import jobs


        @pytest.mark.fleet(pods=True)
        def test_the_pods_are_on_the_worker(fleet):
            job = fleet.submit(jobs.job("train", pods=2))
            worker = job.wait_running()
            assert len(job.pods(worker)) == len(job.pods()) == 2
        ```

        They include its children's, such as a RayJob's submitter, and those that have ended or are being deleted. The
        test is skipped in a fleet without pods, and for a kind whose stand-in operator makes none.
        """
        self._execution.require_pods(self._kind)
        clusters = [self._manager, *self._workers] if cluster is None else [self._cluster(cluster)]
        listed = [(each.name, pod) for each in clusters for pod in each.list(POD, self.namespace)]
        self._history.catch_up()
        return [
            pod for name, pod in listed if self._execution.families.descends_from(pod, slot_of(name, self._created))
        ]

    def explain(self) -> str:
        """Return why the job is where it is, cluster by cluster, as text. A wait that times out includes it.

        ```python
        for worker in fleet.workers:
            worker.set_quota(cpu=0)
        job = fleet.submit(jobs.job("train"))
        fleet.eventually(lambda: "insufficient quota for cpu" in job.explain())
        ```

        It draws on conditions, queues, refused requests, Events and the controllers' logs. Its wording may change.
        """
        self._history.catch_up()
        self._latest_workload()
        clusters = [self._manager, *self._workers]
        explanation = Explanation(self._kind, self._created, self._workload_name or "", clusters, self._history)
        return "\n".join([f"Why {self} is where it is:", *explanation.lines()])

    # Waiting

    def wait_running(self, *, timeout: float | None = None) -> Cluster:
        """Wait until the job runs on a worker and the manager shows that it does, and return that worker.

        ```python
        job = fleet.submit(jobs.job("train"))
        assert job.wait_running(timeout=60) in fleet.workers
        ```
        """
        __tracebackhide__ = True

        def running() -> list[Cluster]:
            local, workload = self._latest(self._manager), self._latest_workload()
            shown = local and self._kind.is_running(local) and not self._kind.is_suspended(local)
            return [worker for worker in self._chosen(workload) if shown and self._is_at_work(worker)]

        return self._wait(running, f"{self} to run on a worker, and the manager to show it", timeout)[0]

    def wait_dispatched(self, *, timeout: float | None = None) -> Cluster:
        """Wait until the chosen worker has the job's copy, and return that worker. The copy may not have started.

        ```python
        job = fleet.submit(jobs.job("train"))
        assert job.on(job.wait_dispatched())
        ```
        """
        __tracebackhide__ = True

        def dispatched() -> list[Cluster]:
            return [worker for worker in self._chosen(self._latest_workload()) if self._latest(worker)]

        return self._wait(dispatched, f"{self} to be sent to a worker", timeout)[0]

    def wait_finished(self, *, timeout: float | None = None) -> Obj:
        """Wait until the manager's job and its Workload show success or failure, and return the manager's job.

        ```python
        job = fleet.submit(jobs.job("train"))
        job.succeed()
        assert is_true(job.wait_finished(), "Complete")
        ```
        """
        __tracebackhide__ = True

        def finished() -> Obj:
            local = self._latest(self._manager)
            return local if local and self._kind.outcome(local) and is_true(self._latest_workload(), "Finished") else {}

        return clone(self._wait(finished, f"the manager to show that {self} has finished", timeout))

    def wait_withdrawn(self, *, timeout: float | None = None) -> None:
        """Wait until no worker has a copy of the job or of its Workload.

        ```python
        job = fleet.submit(jobs.job("train"))
        job.wait_running()
        job.patch_workload({"spec": {"active": False}})
        job.wait_withdrawn()
        ```
        """
        __tracebackhide__ = True
        name = self._wait_for_workload()

        def withdrawn() -> bool:
            workloads = [each._latest(kueue.WORKLOAD, name, self.namespace) for each in self._workers]
            return not any(workloads) and not any(map(self._copy_on, self._workers))

        self._wait(withdrawn, f"{self} and its Workload to be gone from every worker", timeout)

    # Directing

    def succeed(self, message: str = "done", *, on: Cluster | str | None = None) -> None:
        """Wait until the job runs, and then end it with success: through its pods and Ray's dashboard, or a stand-in.

        It returns before the status changes, so follow it with `wait_finished`. `message` goes into the status, if the
        kind has a place for it, though of the real operators only KubeRay passes it on. `on` names the worker whose
        copy to end: by default, the one that the manager chose. Raises `InputError` for a RayCluster, which never ends,
        and in a fleet with `operators: false`.
        """
        __tracebackhide__ = True
        self._end(Result.SUCCEEDED, message, on)

    def fail(self, message: str = "failed", *, on: Cluster | str | None = None, submission: bool = False) -> None:
        """As `succeed`, but with failure. A RayJob or a JobSet that has retries left tries again, and a Job does not.

        `submission=True` fails a RayJob's submitter in place of its application. That raises `InputError` in a
        submission mode that has no submitter.
        """
        __tracebackhide__ = True
        self._end(Result.SUBMISSION_FAILED if submission else Result.FAILED, message, on)

    def stop(self, message: str = "stopped", *, on: Cluster | str | None = None) -> None:
        """As `succeed`, but a RayJob ends as it does after `ray job stop`. A job of any other kind fails."""
        __tracebackhide__ = True
        self._end(Result.STOPPED, message, on)

    def patch(self, patch: Obj, *, on: Cluster | str | None = None) -> Obj:
        """Apply a merge patch to the job on the cluster `on`, by default the manager, and return the result."""
        return self._cluster(self._manager if on is None else on).patch(
            self._kind.resource, self.name, patch, self.namespace
        )

    def patch_workload(self, patch: Obj, *, on: Cluster | str | None = None) -> Obj:
        """Apply a merge patch to the job's Workload on `on`, by default the manager, and return the result."""
        __tracebackhide__ = True
        return self._cluster(self._manager if on is None else on).patch(
            kueue.WORKLOAD, self._wait_for_workload(), patch, self.namespace
        )

    def delete(self) -> None:
        """Remove the job from the manager, without waiting for its Workload or its copies to go.

        Only the garbage collector removes the Workload, so the test is skipped if the run has no controller manager.
        """
        __tracebackhide__ = True
        self._manager._binaries.require_controller_manager()
        self._latest_workload()
        self._manager.delete(self._kind.resource, self.name, self.namespace)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"

    def __repr__(self) -> str:
        return f"<Job {self}>"

    def _wait(self, check: Callable[[], _T], what: str, timeout: float | None = None) -> _T:
        __tracebackhide__ = True
        return self._waiter.eventually(check, what, timeout, about=self)

    def _end(self, result: Result, message: str, on: Cluster | str | None) -> None:
        __tracebackhide__ = True

        if not isinstance(message, str):
            raise WrongTypeError("message", f"{message!r} is no text; to name a worker, write on=")
        if not self._kind.finishes:
            raise InputError(str(self), f"a {self.kind} never ends, so nothing would happen; call delete()")
        named = [] if on is None else [self._cluster(on)]

        def runs() -> list[tuple[str, Obj]]:
            workers = named or self._chosen(self._latest_workload())
            return [(each.name, self._latest(each) or {}) for each in workers if self._is_at_work(each)]

        worker, copy = self._wait(runs, f"{self} to run, so that it can be ended")[0]
        self._history.note("step", f"the test ends {self}: {result.name}")
        self._execution.end(worker, self._kind, copy, Ending(result, message))

    def _cluster(self, given: Cluster | str) -> Cluster:
        if isinstance(given, Cluster):
            return given
        name = self._history.vocabulary.cluster(given)
        return next(each for each in (self._manager, *self._workers) if each.name == name)

    def _chosen(self, workload: Obj | None) -> list[Cluster]:
        return [worker for worker in self._workers if worker.name == dig(workload, "status.clusterName")]

    def _is_at_work(self, worker: Cluster) -> bool:
        job = self._latest(worker)
        if job is None or is_terminating(job) or self._kind.is_suspended(job):
            return False
        return self._kind.is_running(job) and not self._execution.is_ending(self._kind, job)

    def _latest(self, cluster: Cluster) -> Obj | None:
        return cluster._latest(self._kind.resource, self.name, self.namespace)

    def _copy_on(self, worker: Cluster) -> bool:
        job = self._latest(worker)
        if job is None or (prebuilt := kueue.prebuilt_workload_of(job)):
            return job is not None and prebuilt == self._workload_name
        # A worker's own job may have the same name, and a faulty copy may lack its labels.
        made = self._history.changes(self._kind.resource, self.name, cluster=worker, type="ADDED")
        return made[-1].writer.endswith(f"@{self._manager.name}")

    def _latest_workload(self) -> Obj | None:
        if self._workload_name and (
            known := self._manager._latest(kueue.WORKLOAD, self._workload_name, self.namespace)
        ):
            return known
        for slot, obj in self._history.objects().items():
            is_workload = (slot.cluster, slot.kind) == (self._manager.name, kueue.WORKLOAD.kind)
            if is_workload and labels_of(obj).get(kueue.JOB_UID_LABEL) == self._uid:
                self._workload_name = slot.name
                return obj
        return None

    def _wait_for_workload(self) -> str:
        __tracebackhide__ = True
        self._latest_workload()
        if self._workload_name is None:
            self._wait(self._latest_workload, f"{self} to get a Workload")
        return str(self._workload_name)
