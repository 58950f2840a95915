"""What `stall("teardown")` does where there are pods."""

import asyncio
from collections.abc import Collection

from harness.execution.outcomes import JobOutcomes
from harness.history.changes import Slot
from harness.history.history import History
from harness.jobs.kinds.raycluster import RAYCLUSTER
from harness.kube.objects import Obj, controller_of, dig
from harness.kube.resources import POD
from harness.links.interceptor import Interceptor
from harness.links.loop import LoopThread
from harness.links.records import Request


def is_kept(pod: Obj | None, outcomes: JobOutcomes) -> bool:
    """The pods of a Job that the test has ended may go, or it could never finish."""
    return outcomes.is_stalled("teardown") and not outcomes.ending(dig(pod and controller_of(pod), "uid", ""))


class HeldTeardown(Interceptor):
    """Operators count a pod or a RayCluster as gone once they have deleted it, so those requests have to wait too."""

    def __init__(self, outcomes: JobOutcomes, history: History, loop: LoopThread, operators: Collection[str]) -> None:
        self._outcomes, self._history, self._loop, self._operators = outcomes, history, loop, operators
        self._held: list[asyncio.Future[None]] = []
        outcomes.subscribe(lambda _: self._loop.soon(self._look_again))

    async def before_request(self, request: Request) -> None:
        while self._holds(request):
            self._held.append(changed := asyncio.get_running_loop().create_future())
            await changed

    def _holds(self, request: Request) -> bool:
        if not request.verb.startswith("delete") or request.client.partition("@")[0] not in self._operators:
            return False
        pod = self._history.latest(Slot(request.cluster, "", POD.kind, request.namespace, request.name))
        return request.resource in (POD.plural, RAYCLUSTER.plural) and is_kept(pod, self._outcomes)

    def _look_again(self) -> None:
        while self._held:
            if not (each := self._held.pop()).done():
                each.set_result(None)
