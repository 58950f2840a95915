"""One job's way from the manager's queue to its end on one cluster."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress

from harness.checking.needs import out_of_sync, unmet
from harness.checking.probes import SMALL, Probe
from harness.checking.report import Finding, Result
from harness.checking.routes import Route
from harness.checking.site import Site
from harness.checking.steering import Steering
from harness.execution.outcomes import Ending
from harness.execution.outcomes import Result as JobResult
from harness.fleet.job import Job
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.errors import ApiError, ConflictError
from harness.kube.objects import Key, Obj, dig, merged, name_of
from harness.lifecycle.run import FleetRun
from harness.links.answers import INJECTED
from harness.systems.caches import MISSING_RUNTIME

_NEVER_FITS = re.compile(r"couldn't assign flavors(?!.*unused)", re.DOTALL)
_NOT_ADMISSIBLE = re.compile("namespace doesn't match|LimitRange|validation failed|doesn't exist|is inactive")
_BY_LIMITS = re.compile("LimitRange|validation failed")
_UNCOVERED = re.compile(rf"resource ({'|'.join(dict(SMALL))}) unavailable")


class Stopped(Exception):
    """With no finding, a job that is blocked has a refusal by RBAC as its cause."""

    def __init__(self, result: Result, reason: str, finding: Finding | None = None) -> None:
        self.result, self.reason, self.finding = result, reason, finding


class Journey:
    """Each step of `steps` says what the job is waiting for. It raises `Stopped` if the job will get no further."""

    def __init__(self, run: FleetRun, steering: Steering, probe: Probe, route: Route, manager: Site, to: Site) -> None:
        self.probe, self.route, self.destination = probe, route, to
        self.job: Job | None = None
        self._run, self._steering, self._manager, self._kind = run, steering, manager, probe.kind
        self.steps = self._steps()

    def overdue(self, waiting_for: str) -> Stopped:
        # The errors with which the job was steered are not the user's.
        why = [line for line in self.job.explain().splitlines() if INJECTED not in line] if self.job else []
        cause = "\n".join([f"it got no further than waiting for {waiting_for}.", *why])
        there, subject = self.destination, f"{self.probe.title} of {self.route}"
        return _blocked(Finding(there.name, subject, cause, self.probe.file or there.system.origins))

    def withdraw(self) -> None:
        """So that its quota goes to the next."""
        if job := self.job:
            workload = job._latest_workload()
            self._manager.cluster.delete(self._kind.resource, job.name, job.namespace)
            if workload and not self._run.host.binaries.controller_manager:
                self._manager.cluster.delete(kueue.WORKLOAD, name_of(workload), job.namespace)

    def _steps(self) -> Iterator[str]:
        manager, there, kind = self._manager, self.destination, self._kind
        self._check_needs(manager)
        self.job = job = self._submit()
        workload = yield from self._until("a Workload", job._latest_workload)

        def workload_on(site: Site) -> Obj | None:
            return site.cluster._latest(kueue.WORKLOAD, name_of(workload), job.namespace)

        yield from self._until("quota on the manager", lambda: self._with_quota(manager, workload_on(manager)))
        if there is not manager:
            yield from self._until(
                f"the dispatcher {manager.system.dispatcher}", lambda: self._nominated(workload_on(manager))
            )
            yield from self._until(f"quota on {there.name}", lambda: self._with_quota(there, workload_on(there)))
            self._check_needs(there)
        copy = yield from self._until(f"{there.name} to run it", lambda: self._running(job._latest(there.cluster)))
        if kind.finishes:
            self._run.execution.end(there.name, kind, copy, Ending(JobResult.SUCCEEDED, "done"))
            yield from self._until("its result on the manager", lambda: self._result(job, workload_on(manager)))
        else:
            self.withdraw()
        if there is not manager:
            while workload_on(there) or job._latest(there.cluster):
                self._check_refusals()
                yield "its copies to be removed"

    def _until(self, what: str, found: Callable[[], Obj | None]) -> Generator[str, None, Obj]:
        while not (result := found()):
            self._check_refusals()
            yield what
        return result

    def _submit(self) -> Job:
        manager, run, kind = self._manager, self._run, self._kind
        job = merged(self.probe.manifest, {"metadata": {"name": self._steering.name_for(self.destination.name)}})
        try:
            manager.system.before_submit(kind, job, manager.cluster, run.waiter)
            return Job(kind, manager.cluster.create(job), run.fleet.clusters, run.waiter, run.execution)
        except ApiError as error:
            if self.probe.has_sample:
                raise Stopped("not allowed", error.message) from None
            remedy = "" if self.probe.file else "; if your jobs must differ, name one in the topology's `samples`"
            raise self._turned_down(manager, error.message + remedy) from None

    def _check_needs(self, site: Site) -> None:
        if finding := next(
            unmet(self.probe, self.route, site, self._manager, makes_pods=site is self.destination), None
        ):
            raise _blocked(finding)

    def _with_quota(self, site: Site, workload: Obj | None) -> Obj | None:
        if kueue.has_quota(workload):
            return workload
        message = dig(condition(workload, "QuotaReserved"), "message", "")
        queue = site.cluster_queue_of(self.route.queue_on(site)) or {}
        # A queue for accelerators alone may be meant so. One that forgets memory can take no ordinary job.
        covered = [name for _, name in kueue.nominal_quota(queue)]
        is_ordinary = not covered or not dict(SMALL).keys().isdisjoint(covered)
        if _NOT_ADMISSIBLE.search(message) or (is_ordinary and self.probe.is_small and _UNCOVERED.search(message)):
            ranges = site.limit_ranges(self.route.namespace) if _BY_LIMITS.search(message) else []
            raise _blocked(
                site.finding([*ranges, queue][0], f"it admits no {self.probe.title} of {self.route}: {message}")
            )
        if _NEVER_FITS.search(message):
            raise Stopped("no quota on the manager" if site is self._manager else "no quota", message)
        return None

    def _nominated(self, workload: Obj | None) -> Obj | None:
        """A dispatcher that has shown that it works could yet take minutes to come to this worker."""
        name, present = self.destination.name, dig(workload, "status.nominatedClusterNames", [])
        dispatcher = self._manager.system.dispatcher
        if not workload or dispatcher == kueue.ALL_AT_ONCE or name in (*present, dig(workload, "status.clusterName")):
            return workload
        if not present and (dispatcher == kueue.INCREMENTAL or self._run.spec.topology.reconcilers):
            return None
        patch = {"metadata": {"resourceVersion": workload["metadata"]["resourceVersion"]}}
        patch["status"] = {"nominatedClusterNames": [*present, name]}
        with suppress(ConflictError):
            path = kueue.WORKLOAD.path(self.route.namespace, name_of(workload), "status")
            self._manager.cluster.call(
                "PATCH",
                path,
                patch,
                query={"fieldManager": "kueue-admission"},
                content_type="application/merge-patch+json",
            )
        return None

    def _running(self, copy: Obj | None) -> Obj | None:
        if copy and (self._kind.outcome(copy) or self._kind.is_on_hold(copy)):
            raise self._turned_down(self.destination, dig(copy, "status.message", "it ended before it ran"))
        return copy if copy and self._kind.is_running(copy) and not self._kind.is_suspended(copy) else None

    def _result(self, job: Job, workload: Obj | None) -> Obj | None:
        outcome = self._kind.outcome(job._latest(self._manager.cluster) or {})
        return workload if outcome and outcome.succeeded and is_true(workload, "Finished") else None

    def _check_refusals(self) -> None:
        ours = (self._kind.resource.plural, kueue.WORKLOAD.plural, "")
        for refusal in (each for each in self._run.refusals.found if each.resource.partition("/")[0] in ours):
            if refusal.cluster in (self._manager.name, self.destination.name) or refusal.verb == "get":
                raise Stopped("blocked", str(refusal))
        if (name := self.job.name if self.job else "") in self._steering.out_of_sync:
            raise _blocked(out_of_sync(self.probe, self.route, self.destination, self._manager))
        request = self._steering.refused.get(name)
        # A runtime that is there may not yet be in the cache of the worker's webhook.
        if request and not MISSING_RUNTIME.search(request.message):
            raise self._turned_down(self.destination, request.message)
        for state in dig(self.job and self.job._latest_workload(), "status.admissionChecks", []):
            if state["state"] == "Rejected":
                cause = f"it rejects a {self.probe.title} of {self.route}: {state['message']}"
                raise _blocked(self._manager.finding(Key(kueue.ADMISSION_CHECK.kind, "", state["name"]), cause))

    def _turned_down(self, site: Site, message: str) -> Stopped:
        message = re.sub(r"mkcheck\d+", "NAME", message)
        named = [
            key for key in (*site.system.install.policies, *site.system.install.others) if f"'{key.name}'" in message
        ]
        file = site.file_of(named[0]) if named else self.probe.file or site.system.origins
        return _blocked(Finding(site.name, f"{self.probe.title} of {self.route}", f"it was refused: {message}", file))


def _blocked(finding: Finding) -> Stopped:
    return Stopped("blocked", f"{finding.object} on {finding.cluster}", finding)
