"""Carrying steps out on one fleet."""

from typing import Any, assert_never

from harness.control import steps
from harness.errors import InputError
from harness.fleet.faults import ActiveFault
from harness.fleet.job import Job
from harness.kube.spelling import unknown
from harness.leaks.canaries import run_canaries
from harness.lifecycle.run import FleetRun
from harness.links.records import TEST_CLIENT

_REMEDY = "Check its selectors against the history's requests, or send a `wait-hit` step before it ends."


class Performer:
    """Each step does what the method of the Python API does, and raises what that raises."""

    def __init__(self, run: FleetRun) -> None:
        self._run, self._fleet = run, run.fleet
        self._faults: dict[str, ActiveFault] = {}
        self._ended: set[str] = set()

    def perform(self, step: steps.Step) -> dict[str, Any]:
        """A step about a fault gives the fault's `hits` so far, and how many things it has `held`."""
        match step:
            case steps.Inject():
                self._inject(step)
            case steps.WaitHit():
                self._fault(step.name).wait_hit(step.count, timeout=step.timeout)
            case steps.Release():
                self._fault(step.name).release(step.count)
            case steps.EndFault():
                fault = self._fault(step.name)
                self._ended.add(step.name)
                fault.end()
            case steps.EndJob():
                self._end_job(step)
            case steps.KillController():
                self._fleet.cluster(step.cluster).controller(step.name).kill()
            case steps.StartController():
                self._fleet.cluster(step.cluster).controller(step.name).start()
            case steps.RunCanaries():
                run_canaries(self._fleet, step.kind)
            case _:
                assert_never(step)
        if isinstance(step, steps.Inject | steps.WaitHit | steps.Release | steps.EndFault):
            return {"hits": self._faults[step.name].hits, "held": self._faults[step.name].held}
        return {}

    def _inject(self, step: steps.Inject) -> None:
        if step.name in self._faults and step.name not in self._ended:
            raise InputError("the step", f"a fault named {step.name!r} is in force; end it first", field="name")
        started = {TEST_CLIENT, *(f"{name}@{cluster}" for name, cluster in self._run.controllers.members)}
        for link in list(self._run.links.links) if step.fault.action == "crash" else ():
            if link.client not in started and step.fault.selects_link(link.client, link.cluster):
                problem = f"the harness did not start {link.client}, and so cannot crash it; choose another client"
                raise InputError("the step", problem, field="fault.client")
        self._faults[step.name] = self._run.faults.inject(step.fault, _REMEDY)
        self._ended.discard(step.name)

    def _fault(self, name: str) -> ActiveFault:
        if name not in self._faults:
            raise unknown("fault", name, self._faults, f"this test has injected {', '.join(self._faults) or 'none'}")
        return self._faults[name]

    def _end_job(self, step: steps.EndJob) -> None:
        fleet, run = self._fleet, self._run
        homes = [fleet.manager, *([] if step.on is None else [fleet.cluster(step.on)])]
        if not (found := [obj for each in homes if (obj := each.find(step.kind, step.name, step.namespace))]):
            where = " or ".join(each.name for each in homes)
            raise InputError("the step", f"there is no {step.kind} {step.name!r} on {where}; create it first")
        if not (kind := run.spec.kinds.of(found[0])):
            kinds = ", ".join(each.name for each in run.spec.kinds)
            raise InputError("the step", f"a {found[0]['kind']} is no job; use one of {kinds}", field="kind")
        run.spec.require_kind(kind.name)
        job = Job(kind, found[0], fleet.clusters, run.waiter, run.execution)
        getattr(job, step.result)(*([] if step.message is None else [step.message]), on=step.on)
