"""A job that a test has submitted to the manager."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from harness.errors import InputError, WrongTypeError
from harness.execution.execution import Execution
from harness.execution.outcomes import Ending, Result
from harness.fleet.cluster import Cluster
from harness.fleet.explanation import Explanation
from harness.fleet.parts import Parts
from harness.history.changes import slot_of
from harness.history.waiting import Waiter
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, clone, dig, is_terminating, name_of, namespace_of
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

    For a pod group, `name`, `on` and `patch` mean its first pod. The waits, the endings and `delete` cover all of them.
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
        self._kind = kind
        self._created = created
        self._manager, *self._workers = clusters
        self._waiter = waiter
        self._history = waiter.history
        self._execution = execution
        self._parts = Parts(kind, created, self._manager.name, waiter.history, execution.families)
        waiter.jobs.append(self)

    # Reading

    def on(self, cluster: Cluster | str) -> Obj | None:
        """Return the job as that cluster has it now, or None if it is not there."""
        return self._cluster(cluster).find(self._kind.resource, self.name, self.namespace)

    @property
    def workload(self) -> Obj:
        """The manager's Workload as it is now. Reading this waits for the Workload to be created.

        Of several it is the first that has not finished, so for an elastic job it is the slice in force. Raises
        `NotFoundError` if it has been deleted since.
        """
        __tracebackhide__ = True
        return self._manager.get(kueue.WORKLOAD, self._wait_for_workload(), self.namespace)

    @property
    def workloads(self) -> list[Obj]:
        """All of the job's Workloads on the manager, oldest first. Reading this does not wait.

        An elastic job has one for each slice, a Deployment for each pod, and a LeaderWorkerSet for each group.
        """
        self._history.catch_up()
        return clone(self._parts.workloads())

    def workload_on(self, cluster: Cluster | str) -> Obj | None:
        """Return the job's Workload as that cluster has it now, or None. It first waits for the manager to make one."""
        __tracebackhide__ = True
        return self._cluster(cluster).find(kueue.WORKLOAD, self._wait_for_workload(), self.namespace)

    def is_running_on(self, cluster: Cluster | str) -> bool:
        """Return whether the job's status on that cluster shows it at work. On the manager, that is a mirror."""
        there, kind = self._cluster(cluster), self._parts.kind
        if there is self._manager and kind is not self._kind:
            return self._kind.is_running(self.on(there) or {})
        self._history.catch_up()
        found = {name: obj for name in self._parts.names() if (obj := there.find(kind.resource, name, self.namespace))}

        def runs(name: str, obj: Obj) -> bool:
            worker = self._at_work(name) if there is self._manager else None
            copy = worker and self._parts.latest(worker.name, name)
            return kind.is_running(obj) or bool(copy and kind.mirrors_status and kind.shows_running(obj, copy))

        return bool(found) and all(runs(name, obj) for name, obj in found.items())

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
        if self._parts.kind.resource == POD:
            names = self._parts.names_ever()
            return [pod for _, pod in listed if name_of(pod) in names]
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
        parts, kind, subject, heading = self._parts, self._kind, self._created, f"Why {self} is where it is:"
        # Of several pods, one that does not run says the most.
        name = min(parts.names(), key=lambda each: bool(self._at_work(each)), default=self.name)
        if name != self.name and (pod := parts.latest(self._manager.name, name)):
            kind, subject, heading = parts.kind, pod, f"{heading} its Pod {name}:"
        workload = parts.workload(name)
        workload_name = name_of(workload) if workload else parts.workload_name
        explanation = Explanation(kind, subject, workload_name, [self._manager, *self._workers], self._history)
        return "\n".join([heading, *explanation.lines()])

    # Waiting

    def wait_running(self, *, timeout: float | None = None) -> Cluster:
        """Wait until the job runs on a worker and the manager shows that it does, and return that worker.

        ```python
        job = fleet.submit(jobs.job("train"))
        assert job.wait_running(timeout=60) in fleet.workers
        ```

        A job that has been resized must run at its new size. Where no status is mirrored, as for a StatefulSet, the
        manager's Workloads must be admitted. A Deployment's pods may be on several workers, and it gives the first's.
        """
        __tracebackhide__ = True

        def running() -> list[Cluster]:
            local, kind = self._latest(self._manager), self._kind
            if kind is not self._parts.kind and not (local and kind.is_running(local)):
                return []
            return _all([self._shown_at_work(name) for name in self._unended()])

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
            chosen = [(name, self._chosen(name)) for name in self._parts.names()]
            return _all([each if each and self._parts.latest(each.name, name) else None for name, each in chosen])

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
            has_ended = local and self._kind.outcome(local) and not self._unended()
            return local if local and has_ended and is_true(self._latest_workload(), "Finished") else {}

        return clone(self._wait(finished, f"the manager to show that {self} has finished", timeout))

    def wait_withdrawn(self, *, timeout: float | None = None) -> None:
        """Wait until no worker has a copy of the job or of its Workloads, but for replaced slices, which Kueue keeps.

        ```python
        job = fleet.submit(jobs.job("train"))
        job.wait_running()
        job.patch_workload({"spec": {"active": False}})
        job.wait_withdrawn()
        ```
        """
        __tracebackhide__ = True
        self._wait_for_workload()

        def withdrawn() -> bool:
            self._parts.workloads()
            names = [name for name, each in self._parts.seen_workloads.items() if not kueue.is_replaced(each)]
            if any(each._latest(kueue.WORKLOAD, name, self.namespace) for each in self._workers for name in names):
                return False
            return not any(self._copy_on(each, name) for name in self._parts.names_ever() for each in self._workers)

        self._wait(withdrawn, f"{self} and its Workload to be gone from every worker", timeout)

    # Directing

    def succeed(self, message: str = "done", *, on: Cluster | str | None = None) -> None:
        """Wait until the job runs, and then end it with success: through its pods and Ray's dashboard, or a stand-in.

        It returns before the status changes, so follow it with `wait_finished`. `message` goes into the status, if the
        kind has a place for it, though of the real operators only KubeRay passes it on. `on` names the worker whose
        copy to end: by default, the one that the manager chose. Raises `InputError` for a kind that never ends, such
        as a RayCluster, and in a fleet with `operators: false`.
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
        self._history.catch_up()
        self._latest_workload()
        for name in self._parts.names() if self._parts.kind is self._kind else [self.name]:
            self._manager.delete(self._kind.resource, name, self.namespace)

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
        named = None if on is None else self._cluster(on)

        def runs() -> list[tuple[str, Obj]]:
            names = self._parts.names() if named else self._unended()
            places = zip(_all([self._at_work(name, named) for name in names]), names, strict=False)
            return [(worker.name, self._parts.latest(worker.name, name) or {}) for worker, name in places]

        copies = self._wait(runs, f"{self} to run, so that it can be ended")
        self._history.note("step", f"the test ends {self}: {result.name}")
        for worker, copy in copies:
            self._execution.end(worker, self._kind, copy, Ending(result, message))

    def _cluster(self, given: Cluster | str) -> Cluster:
        if isinstance(given, Cluster):
            return given
        name = self._history.vocabulary.cluster(given)
        return next(each for each in (self._manager, *self._workers) if each.name == name)

    def _unended(self) -> list[str]:
        """The names of its parts that the manager does not show as ended."""
        parts = self._parts
        return [each for each in parts.names() if not parts.kind.outcome(parts.latest(self._manager.name, each) or {})]

    def _chosen(self, part: str) -> Cluster | None:
        name = dig(self._parts.workload(part), "status.clusterName")
        return next((worker for worker in self._workers if worker.name == name), None)

    def _at_work(self, part: str, worker: Cluster | None = None) -> Cluster | None:
        """The worker, by default the chosen one, if the part runs there."""
        worker, kind = worker or self._chosen(part), self._parts.kind
        copy = worker and self._parts.latest(worker.name, part)
        if not copy or is_terminating(copy) or kind.is_suspended(copy):
            return None
        return worker if kind.is_running(copy) and not self._execution.is_ending(kind, copy) else None

    def _shown_at_work(self, part: str) -> Cluster | None:
        parts, worker = self._parts, self._at_work(part)
        local, copy = parts.latest(self._manager.name, part), worker and parts.latest(worker.name, part)
        if not local or not copy or not parts.kind.shows_running(local, copy):
            return None
        # A job that is never unsuspended has only its Workloads to show that the manager has admitted it.
        governing = parts.workloads() if isinstance(parts.kind, GatedKind) else []
        return worker if all(is_true(each, "Admitted") for each in governing) else None

    def _latest(self, cluster: Cluster) -> Obj | None:
        return cluster._latest(self._kind.resource, self.name, self.namespace)

    def _copy_on(self, worker: Cluster, part: str) -> bool:
        copy = self._parts.latest(worker.name, part)
        if copy is None or (prebuilt := kueue.prebuilt_workload_of(copy)):
            return copy is not None and prebuilt in self._parts.seen_workloads
        # A worker's own job may have the same name, and a faulty copy may lack its labels.
        made = self._history.changes(self._parts.kind.resource, part, cluster=worker, type="ADDED")
        return made[-1].writer.endswith(f"@{self._manager.name}")

    def _latest_workload(self) -> Obj | None:
        return self._parts.workload()

    def _wait_for_workload(self) -> str:
        __tracebackhide__ = True
        if not self._parts.has_one_workload:
            self._history.catch_up()
        self._latest_workload()
        if not self._parts.workload_name:
            self._wait(self._latest_workload, f"{self} to get a Workload")
        return self._parts.workload_name


def _all(found: Sequence[_T | None]) -> list[_T]:
    """Empty unless each was found."""
    return [each for each in found if each] if all(found) else []
