"""A job that a test has submitted to the manager."""

from collections.abc import Sequence

from harness.errors import WrongTypeError
from harness.execution.execution import Ending, Execution, Result
from harness.fleet.cluster import Cluster
from harness.history.waiting import Waiter
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, clone, dig, is_terminating, labels_of, name_of, namespace_of, uid_of


class Job:
    def __init__(
        self, kind: JobKind, created: Obj, clusters: Sequence[Cluster], waiter: Waiter, execution: Execution
    ) -> None:
        self.kind = kind.name
        self.name = name_of(created)
        self.namespace = namespace_of(created)
        self._uid = uid_of(created)
        self._kind = kind
        self._manager, *self._workers = clusters
        self._waiter = waiter
        self._history = waiter.history
        self._execution = execution
        self._workload_name: str | None = None

    # Reading

    def on(self, cluster: Cluster | str) -> Obj | None:
        """The job as that cluster has it now, or None."""
        return self._cluster(cluster).find(self._kind.resource, self.name, self.namespace)

    @property
    def workload(self) -> Obj:
        """The manager's Workload as it is now. It is waited for if it has not been created yet."""
        __tracebackhide__ = True
        return self._manager.get(kueue.WORKLOAD, self._wait_for_workload(), self.namespace)

    def workload_on(self, cluster: Cluster | str) -> Obj | None:
        __tracebackhide__ = True
        return self._cluster(cluster).find(kueue.WORKLOAD, self._wait_for_workload(), self.namespace)

    def is_running_on(self, cluster: Cluster | str) -> bool:
        """Whether the job's status there shows it at work. On the manager that status is a mirror."""
        job = self.on(cluster)
        return job is not None and self._kind.is_running(job)

    # Waiting

    def wait_running(self, *, timeout: float | None = None) -> Cluster:
        """The worker on which the job runs, once the manager shows that it does."""
        __tracebackhide__ = True

        def running() -> list[Cluster]:
            local, workload = self._latest(self._manager), self._latest_workload()
            shown = local and self._kind.is_running(local) and not self._kind.is_suspended(local)
            return [worker for worker in self._chosen(workload) if shown and self._is_at_work(worker)]

        return self._waiter.eventually(running, f"{self} to run on a worker, and the manager to show it", timeout)[0]

    def wait_dispatched(self, *, timeout: float | None = None) -> Cluster:
        """The worker that has been chosen, once the job's copy is there, whether or not it has started."""
        __tracebackhide__ = True

        def dispatched() -> list[Cluster]:
            return [worker for worker in self._chosen(self._latest_workload()) if self._latest(worker)]

        return self._waiter.eventually(dispatched, f"{self} to be sent to a worker", timeout)[0]

    def wait_finished(self, *, timeout: float | None = None) -> Obj:
        """The manager's job, once it and its Workload show that it has succeeded or failed."""
        __tracebackhide__ = True

        def finished() -> Obj:
            local = self._latest(self._manager)
            return local if local and self._kind.outcome(local) and is_true(self._latest_workload(), "Finished") else {}

        return clone(self._waiter.eventually(finished, f"the manager to show that {self} has finished", timeout))

    def wait_withdrawn(self, *, timeout: float | None = None) -> None:
        """Until no worker has a copy of the job or of its Workload."""
        __tracebackhide__ = True
        name = self._wait_for_workload()

        def withdrawn() -> bool:
            workloads = [each._latest(kueue.WORKLOAD, name, self.namespace) for each in self._workers]
            return not any(workloads) and not any(map(self._copy_on, self._workers))

        self._waiter.eventually(withdrawn, f"{self} and its Workload to be gone from every worker", timeout)

    # Directing

    def succeed(self, message: str = "done", *, on: Cluster | str | None = None) -> None:
        """Have the stand-in operator end the job well. It is first waited for to run on its worker."""
        __tracebackhide__ = True
        self._end(Result.SUCCEEDED, message, on)

    def fail(self, message: str = "failed", *, on: Cluster | str | None = None, submission: bool = False) -> None:
        """`submission` fails a RayJob's submitter in place of its application."""
        __tracebackhide__ = True
        self._end(Result.SUBMISSION_FAILED if submission else Result.FAILED, message, on)

    def stop(self, message: str = "stopped", *, on: Cluster | str | None = None) -> None:
        """As `ray job stop` does. Other kinds fail."""
        __tracebackhide__ = True
        self._end(Result.STOPPED, message, on)

    def patch(self, patch: Obj, *, on: Cluster | str | None = None) -> Obj:
        """Merge-patch the job, by default on the manager."""
        return self._cluster(self._manager if on is None else on).patch(
            self._kind.resource, self.name, patch, self.namespace
        )

    def patch_workload(self, patch: Obj, *, on: Cluster | str | None = None) -> Obj:
        __tracebackhide__ = True
        return self._cluster(self._manager if on is None else on).patch(
            kueue.WORKLOAD, self._wait_for_workload(), patch, self.namespace
        )

    def delete(self) -> None:
        """Delete the job on the manager. Only the garbage collector removes its Workload."""
        __tracebackhide__ = True
        self._manager._binaries.require_controller_manager()
        self._latest_workload()
        self._manager.delete(self._kind.resource, self.name, self.namespace)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"

    def __repr__(self) -> str:
        return f"<Job {self}>"

    def _end(self, result: Result, message: str, on: Cluster | str | None) -> None:
        __tracebackhide__ = True

        if not isinstance(message, str):
            raise WrongTypeError("message", f"{message!r} is no text; to name a worker, write on=")
        named = [] if on is None else [self._cluster(on)]

        def runs() -> list[Obj]:
            workers = named or self._chosen(self._latest_workload())
            return [self._latest(each) or {} for each in workers if self._is_at_work(each)]

        copy = self._waiter.eventually(runs, f"{self} to run, so that it can be ended")[0]
        self._history.note("step", f"the test ends {self}: {result.name}")
        self._execution.end(self._kind, copy, Ending(result, message))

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
            self._waiter.eventually(self._latest_workload, f"{self} to get a Workload")
        return str(self._workload_name)
