"""Which stretches of a recorded order are enforced, and on which traffic."""

from functools import partial

from harness.bundles.bundle import Bundle
from harness.bundles.traffic_points import Point
from harness.explore.manners import Manner
from harness.explore.replay.deeds import Deed, Progress, deed_of, deeds_of
from harness.explore.replay.enforcer import OrderEnforcer
from harness.explore.replay.matcher import RecordedMessage, ordered_point, script_of, with_only
from harness.history.ordering import Event
from harness.lifecycle.run import FleetRun
from harness.links.interceptor import Interceptor
from harness.links.records import TEST_CLIENT, Delivery, Note, Request


class OrderFollower(Interceptor):
    """A run that has lost the order rejoins it at the test's next deed. Make it on the test's thread."""

    def __init__(self, bundle: Bundle, manner: Manner, run: FleetRun) -> None:
        self._manner, self._run, self._workers = manner, run, list(run.planes)[1:]
        script = with_only(script_of(bundle), self._is_ordered)
        self._progress = Progress(script, deeds_of(bundle, script), self._workers)
        self._enforcer: OrderEnforcer | None = None
        self._is_listening = False
        if not manner.only_the_end:
            run.links.loop.call(partial(self._enforce, script))
        run.history.subscribe(self._hear)
        self._is_listening = True

    def stop(self) -> None:
        self._is_listening = False
        if self._enforcer:
            self._enforcer.stop()

    async def before_request(self, request: Request) -> None:
        if deed := deed_of(request):
            self._reach(deed)
        if (point := ordered_point(request)) and point.is_write:
            self._progress.count_write(point.cluster)
        if enforcer := self._enforcer_of(request):
            await enforcer.before_request(request)

    async def before_delivery(self, delivery: Delivery) -> None:
        if enforcer := self._enforcer_of(delivery):
            await enforcer.before_delivery(delivery)

    async def after_request(self, request: Request) -> None:
        if enforcer := self._enforcer_of(request):
            await enforcer.after_request(request)

    def _enforcer_of(self, traffic: Request | Delivery) -> OrderEnforcer | None:
        point = ordered_point(traffic)
        return self._enforcer if point and self._is_ordered(point) else None

    def _is_ordered(self, point: Point) -> bool:
        return not self._manner.only_writes or point.is_write or point.client == TEST_CLIENT

    def _hear(self, event: Event) -> None:
        if self._is_listening and isinstance(event, Note) and (deed := deed_of(event)):
            self._run.links.loop.soon(partial(self._reach, deed))

    def _reach(self, deed: Deed) -> None:
        rest = self._progress.reach(deed)
        is_due = self._enforcer.is_astray if self._enforcer else not self._progress.to_come
        if rest and is_due and self._is_listening:
            self._enforce(rest)

    def _enforce(self, script: list[RecordedMessage]) -> None:
        if self._enforcer:
            self._enforcer.stop()
        history, stalled = self._run.history, self._run.injector.stalled
        self._enforcer = OrderEnforcer(script, self._workers, history, stalled, is_paced=self._manner.is_paced)
