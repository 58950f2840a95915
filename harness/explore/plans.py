"""Putting a plan's faults in force on a fleet that is ready."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from harness.fleet.faults import ActiveFault
from harness.fleet.fleet import Fleet
from harness.links.faults import Fault
from harness.links.interceptor import Interceptor
from harness.links.loop import in_background
from harness.links.records import TEST_CLIENT, WRITE_VERBS, Request

_LONGEST_RESTART = 60.0
_LONGEST_WRITE = 5.0
_PINNED_REMEDY = "It is one of the pinned plan: hunt again, or take it out of the plan."


def apply_plan(fleet: Fleet, tried: Sequence[Fault], pinned: Sequence[Fault]) -> list[ActiveFault]:
    """They end with the test's body, as its own faults do. Those that a hunt only tries need not fire."""
    if any(fault.action == "crash" for fault in (*tried, *pinned)):
        fleet._rig.links.interceptors.append(_Restarts(fleet))
    active = [ActiveFault(fleet._rig, fault, planned=True, remedy=None) for fault in tried]
    active += [ActiveFault(fleet._rig, fault, planned=True, remedy=_PINNED_REMEDY) for fault in pinned]
    fleet._faults += active
    return active


class _Restarts(Interceptor):
    """Keeps the test's writes out of a restart. They would fail on the controller's webhooks, which is no bug."""

    def __init__(self, fleet: Fleet) -> None:
        self._rig = fleet._rig
        self._crew = fleet._crew
        self._restarts: set[asyncio.Task[None]] = set()
        self._crash, self._rig.on_crash = self._rig.on_crash, self._begin
        self._writes = 0
        self._no_writes = asyncio.Event()
        self._no_writes.set()

    async def before_request(self, request: Request) -> None:
        if _is_a_write_of_the_test(request):
            if self._restarts:
                with self._rig.board.stalled:
                    await asyncio.wait(self._restarts, timeout=_LONGEST_RESTART)
            self._writes += 1
            self._no_writes.clear()

    async def after_request(self, request: Request) -> None:
        if _is_a_write_of_the_test(request):
            self._writes -= 1
            if self._writes <= 0:
                self._no_writes.set()

    def _begin(self, client: str, restart: bool) -> None:
        task = in_background(self._restart(client, restart))
        self._restarts.add(task)
        task.add_done_callback(self._restarts.discard)

    async def _restart(self, client: str, restart: bool) -> None:
        with self._rig.board.stalled, suppress(TimeoutError):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._no_writes.wait(), _LONGEST_WRITE)
            self._crash(client, restart)
            await asyncio.wait_for(asyncio.to_thread(self._crew.settle), _LONGEST_RESTART)


def _is_a_write_of_the_test(request: Request) -> bool:
    return request.client == TEST_CLIENT and request.verb in WRITE_VERBS
