"""Applying faults to a test's links. Use it on the loop thread only."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

from harness.kube.objects import Obj
from harness.links.faults import Fault
from harness.links.interceptor import InjectedAnswer, Interceptor, WatchEnded
from harness.links.link import Link
from harness.links.links import Links
from harness.links.loop import in_background
from harness.links.records import Delivery, Note, Request

Traffic = Request | Delivery
Crash = Callable[[str, bool], None]
"""`crash(client, restart)` must not block, and must end by resetting the client's connections."""

_LONGEST_QUIET_WAIT = 15.0
_TICKS = 20
_CONFLICT = 409


@dataclass(eq=False)
class Injection:
    """Any thread may read it; only the loop thread changes it."""

    fault: Fault
    planned: bool
    """It comes from a hunt or a plan, and not from the test's own code."""
    crash: Crash
    active: bool = False
    ended: bool = False
    matches: int = 0
    hits: list[str] = field(default_factory=list)
    held: list[asyncio.Future[None]] = field(default_factory=list)

    def claims(self, traffic: Traffic) -> bool:
        """Count the traffic if it is selected, and say whether this occurrence is to be affected."""
        if not self.active or not self.fault.selects(traffic):
            return False
        self.matches += 1
        times = self.fault.times or (1 if self.fault.action == "crash" else None)
        past_first = self.matches - self.fault.occurrence
        return past_first >= 0 and (times is None or past_first < times)

    def release(self, count: int | None = None) -> None:
        """Let the oldest `count` held things go; by default all."""
        for waiter in [each for each in self.held if not each.done()][:count]:
            waiter.set_result(None)


class Stopwatch:
    """Runs while at least one `with` block is open. One thread runs it; any may read it."""

    def __init__(self) -> None:
        self._open = 0
        self._reading: tuple[float, float | None] = (0.0, None)

    @property
    def seconds(self) -> float:
        total, since = self._reading
        return total if since is None else total + time.monotonic() - since

    def __enter__(self) -> None:
        self._open += 1
        self._reading = (self.seconds, time.monotonic())

    def __exit__(self, *_: object) -> None:
        self._open -= 1
        if not self._open:
            self._reading = (self.seconds, None)


class FaultInjector(Interceptor):
    def __init__(self, links: Links, touch: Callable[[str, str], None]) -> None:
        """`touch(cluster, "/plural/namespace/name")` gives an object a new resourceVersion."""
        self.loop = links.loop
        self.injections: list[Injection] = []
        self.stalled = Stopwatch()
        """Runs while a hunt or a replay is keeping something waiting."""
        self._links = links
        self._touch = touch
        self._activity = 0
        self._provoked: list[tuple[Request, Injection]] = []
        """The writes for which a conflict has been prepared."""
        self._chores: set[asyncio.Task[None]] = set()

    @property
    def is_holding(self) -> bool:
        """Whether one of the test's own faults is keeping something waiting."""
        return any(each.held and not each.planned for each in list(self.injections))

    def inject(self, injection: Injection, *, triggered: bool) -> None:
        """`triggered` says that the fault's `after` state is already so."""
        self.injections.append(injection)
        if injection.fault.after is None or triggered:
            self._activate(injection)

    async def end(self, injection: Injection) -> None:
        """Undo the fault. Links that it closed are listening again on return."""
        self._end(injection)
        await asyncio.gather(*self._chores)

    def observe(self, cluster: str, obj: Obj, deleted: bool) -> None:
        """Take in a change to an object, which may start or end a fault."""
        self._activity += 1
        for injection in self.injections:
            trigger = injection.fault.until if injection.active else injection.fault.after
            if not injection.ended and trigger and trigger.holds_for(cluster, obj, deleted):
                (self._end if injection.active else self._activate)(injection)

    async def before_request(self, request: Request) -> None:
        for injection in self._claiming(
            request, "hold", "hang", "delay", "conflict", "answer", "reset", "cut", "refuse"
        ):
            if injection.fault.action == "answer":
                raise InjectedAnswer(injection.fault.code)
            if injection.fault.action in ("reset", "cut", "refuse"):
                raise ConnectionResetError
            if injection.fault.action == "conflict":
                await self._provoke_conflict(injection, request)
            else:
                await self._keep_waiting(injection, request)

    async def after_request(self, request: Request) -> None:
        for write, injection in self._provoked:
            if write is request and request.code == _CONFLICT:
                self._hit(injection, request)
        committed = request.is_write and request.code < 300
        actions = ("hold-response", "drop-response", "crash") if committed else ("hold-response",)
        for injection in self._claiming(request, *actions):
            if injection.fault.action == "drop-response":
                raise ConnectionResetError
            if injection.fault.action == "crash":
                injection.crash(request.client, injection.fault.restart)
                await asyncio.Future()
            await self._keep_waiting(injection, request)

    async def before_delivery(self, delivery: Delivery) -> None:
        self._activity += 1
        for injection in self._claiming(delivery, "hold-events", "hang", "delay-events"):
            await self._keep_waiting(injection, delivery)
            if injection.fault.then != "deliver":
                raise WatchEnded(expired=injection.fault.then == "expire-watch")

    def _claiming(self, traffic: Traffic, *actions: str) -> Iterator[Injection]:
        for injection in list(self.injections):
            if injection.fault.action in actions and injection.claims(traffic):
                if injection.fault.action != "conflict":  # That has had its effect only once the write is refused.
                    self._hit(injection, traffic)
                yield injection

    async def _provoke_conflict(self, injection: Injection, request: Request) -> None:
        """A made-up 409 would lack the watch event that follows every real one, and that controllers rely on."""
        if not request.is_conditional:
            injection.matches -= 1  # No change could get this one refused, so the next takes its turn.
            return
        self._provoked.append((request, injection))
        ending = "/".join(["", request.resource, *filter(None, [request.namespace]), request.name])
        await asyncio.to_thread(self._touch, request.cluster, ending)

    def _activate(self, injection: Injection) -> None:
        injection.active = True
        fault = injection.fault
        for link in self._links_of(fault):
            if fault.action in ("cut", "refuse"):
                breaks_something = fault.action == "cut" and link.listener.is_busy
                link.listener.refuse()
                if breaks_something:
                    link.listener.drop_connections()
                    self._hit(injection, link)
                else:
                    link.listener.tell_of_next_caller(partial(self._hit, injection, link))
            elif fault.action in ("end-watch", "expire-watch", "reset"):
                ending = WatchEnded(expired=fault.action == "expire-watch")
                error = ConnectionResetError() if fault.action == "reset" else ending
                for watch in link.break_watches(injection.claims, error):
                    self._hit(injection, watch)

    def _end(self, injection: Injection) -> None:
        was_active, injection.active, injection.ended = injection.active, False, True
        injection.release()
        if not was_active or injection.fault.action not in ("cut", "refuse"):
            return
        closing = [each.fault for each in self.injections if each.active]
        closed = [link for each in closing if each.action in ("cut", "refuse") for link in self._links_of(each)]
        for link in self._links_of(injection.fault):
            if link not in closed:
                chore = in_background(link.listener.listen())
                self._chores.add(chore)
                chore.add_done_callback(self._chores.discard)
                self._note(f"healed: {_describe(link)}", link)

    def _links_of(self, fault: Fault) -> list[Link]:
        return [link for link in self._links.links if fault.selects_link(link.client, link.cluster)]

    async def _keep_waiting(self, injection: Injection, traffic: Traffic) -> None:
        fault = injection.fault
        released: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        injection.held.append(released)
        try:
            if fault.seconds or fault.quiet:
                with self.stalled if injection.planned and fault.quiet else nullcontext():
                    await self._wait_by_the_clock(released, fault)
            else:
                await released
        finally:
            injection.held.remove(released)
        self._activity += 1
        self._note(f"released: {traffic}", traffic)

    async def _wait_by_the_clock(self, released: asyncio.Future[None], fault: Fault) -> None:
        """Quiet is counted in ticks with no request under way, so that it stretches on a busy machine."""
        latest = time.monotonic() + (fault.seconds or (fault.quiet or 0) + _LONGEST_QUIET_WAIT)
        ticks, seen = 0, self._activity
        while not released.done() and ticks < _TICKS and (remaining := latest - time.monotonic()) > 0:
            await asyncio.wait([released], timeout=min(remaining, fault.quiet / _TICKS) if fault.quiet else remaining)
            if seen != self._activity:
                ticks, seen = 0, self._activity
            elif not self._links.is_busy:
                ticks += 1

    def _hit(self, injection: Injection, target: Traffic | Link) -> None:
        injection.hits.append(_describe(target))
        self._note(f"{injection.fault.action}: {_describe(target)}", target)

    def _note(self, text: str, about: Traffic | Link) -> None:
        note = Note(time=time.monotonic(), topic="fault", text=text, cluster=about.cluster, client=about.client)
        self._links.record(note)


def _describe(target: Traffic | Link) -> str:
    return f"the link from {target.client} to {target.cluster}" if isinstance(target, Link) else str(target)
