"""Running a fleet under a plan's faults, or in a recorded order."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress

from harness.bundles.bundle import open_bundle
from harness.explore.replay.follower import OrderFollower
from harness.explore.replay.matcher import script_of
from harness.explore.replay.rivals import LaggingRivals
from harness.explore.trial import Trial
from harness.lifecycle.observer import Observer
from harness.lifecycle.run import FleetRun
from harness.links.faults import Fault
from harness.links.interceptor import Interceptor
from harness.links.loop import in_background
from harness.links.records import TEST_CLIENT, WRITE_VERBS, Request

_LONGEST_RESTART = 60.0
_LONGEST_WRITE = 5.0
_PINNED_REMEDY = "It is one of the pinned plan: hunt again, or take it out of the plan."


class PlanApplier(Observer):
    def __init__(self, trial: Trial, pinned: Sequence[Fault]) -> None:
        """The trial's faults are only tried, and need not fire."""
        self._faults = [*((each, None) for each in trial.faults), *((each, _PINNED_REMEDY) for each in pinned)]
        self._order, self._manner = trial.order, trial.manner
        self._ending = ExitStack()

    def observe(self, run: FleetRun) -> AbstractContextManager[object]:
        return self._ending

    def ready(self, run: FleetRun) -> None:
        """The faults end with the test's body, as its own do."""
        restarts = _Restarts(run)
        if any(fault.action == "crash" for fault, _ in self._faults):
            run.links.interceptors.append(restarts)
        for fault, remedy in self._faults:
            run.faults.inject(fault, remedy, planned=True, crash=restarts.begin)
        if self._order and self._manner.is_free:
            script, workers = script_of(open_bundle(self._order)), list(run.planes)[1:]
            run.links.interceptors.append(LaggingRivals(script, workers, run.injector.stalled))
        elif self._order:
            follower = OrderFollower(open_bundle(self._order), self._manner, run)
            run.links.interceptors.append(follower)
            self._ending.callback(run.links.loop.call, follower.stop)


class _Restarts(Interceptor):
    """Keeps the test's writes out of a restart. They would fail on the controller's webhooks, which is no bug."""

    def __init__(self, run: FleetRun) -> None:
        self._stalled = run.injector.stalled
        self._controllers = run.controllers
        self._restarts: set[asyncio.Task[None]] = set()
        self._writes = 0
        self._no_writes = asyncio.Event()
        self._no_writes.set()

    async def before_request(self, request: Request) -> None:
        if _is_a_write_of_the_test(request):
            if self._restarts:
                with self._stalled:
                    await asyncio.wait(self._restarts, timeout=_LONGEST_RESTART)
            self._writes += 1
            self._no_writes.clear()

    async def after_request(self, request: Request) -> None:
        if _is_a_write_of_the_test(request):
            self._writes -= 1
            if self._writes <= 0:
                self._no_writes.set()

    def begin(self, client: str, restart: bool) -> None:
        task = in_background(self._restart(client, restart))
        self._restarts.add(task)
        task.add_done_callback(self._restarts.discard)

    async def _restart(self, client: str, restart: bool) -> None:
        with self._stalled, suppress(TimeoutError):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._no_writes.wait(), _LONGEST_WRITE)
            self._controllers.crash(client, restart)
            await asyncio.wait_for(asyncio.to_thread(self._controllers.settle), _LONGEST_RESTART)


def _is_a_write_of_the_test(request: Request) -> bool:
    return request.client == TEST_CLIENT and request.verb in WRITE_VERBS
