"""Waiting until a fleet has kept its promises of progress, or has had all the time that it could need."""

import time
from collections.abc import Callable
from contextlib import suppress

from harness.controllers.controllers import Controllers
from harness.errors import InputError, UnavailableError, WaitTimeoutError
from harness.history.progress import PROMISES
from harness.history.progress.disturbances import end_of_back_offs
from harness.history.progress.standing import Standing
from harness.history.waiting import Waiter
from harness.jobs.gated import GatedKind
from harness.kube import kueue
from harness.kube.objects import annotations_of
from harness.lifecycle.invariants import Broken, Invariants, problem_of
from harness.systems.spec import FleetSpec

_CALL = "assert_progress"
_MOST_SHOWN = 12
# A controller of the user's own may batch its events, as Kueue does, and has timers that we cannot know.
_LOOK_WITH_USERS_CONTROLLERS, _PATIENCE_WITH_USERS_CONTROLLERS = 1.5, 8.0
# One that is longer, such as Kueue's default of 15 minutes for a lost worker, is no way to recover.
_LONGEST_TIMER = 60.0


class Progress:
    def __init__(
        self,
        spec: FleetSpec,
        waiter: Waiter,
        controllers: Controllers,
        invariants: Invariants,
        hindrances: Callable[[], list[str]],
    ) -> None:
        """`hindrances` names the faults and stalls that are in force."""
        self._spec, self._waiter, self._controllers = spec, waiter, controllers
        self._invariants, self._hindrances = invariants, hindrances

    @property
    def look(self) -> float:
        """For how long nothing must happen before the fleet counts as idle."""
        return max(self._spec.quiet.look, _LOOK_WITH_USERS_CONTROLLERS if self._controllers.users_own else 0)

    def standing(self) -> Standing:
        manager, has_queues = self._spec.manager, self._spec.topology.system != "none"
        return Standing(self._invariants.timeline(), manager.dispatcher if has_queues else None, manager.timers.lost)

    def wait_idle(self, seconds: float | None = None) -> None:
        __tracebackhide__ = True
        self._waiter.idle(self.look if seconds is None else seconds)
        # A controller that a fault has crashed is silent while it starts.
        if self._controllers.is_restarting:
            self._controllers.settle()
            self.wait_idle()

    def require(self) -> None:
        __tracebackhide__ = True
        self._controllers.settle()
        killed = [
            f"{name}@{cluster}, which is killed"
            for (name, cluster), each in self._controllers.members.items()
            if not each.running
        ]
        if hindrances := [*self._hindrances(), *killed]:
            raise InputError(_CALL, f"nothing is promised under {hindrances[0]}; end that first")
        began = time.monotonic()
        while True:
            self.wait_idle()
            seen, standing = self._waiter.activity.last_change, self.standing()
            broken = [*self._broken(standing), *self._invariants.broken()]
            due = max(began, end_of_back_offs(standing.timeline))
            # A fleet that never falls quiet, such as one that retries a job for ever, gets one timeout more.
            left = min(max(due, seen), due + self._waiter.timeout) + self._patience - time.monotonic()
            if left <= 0 or not any(each.may_clear for each in broken):
                break
            self._wait_for_a_change(seen, left)
        if broken:
            jobs = [each for each in self._waiter.jobs if any(f"/{each.name} " in it.problem.identity for it in broken)]
            texts = [each.problem.text for each in broken[:_MOST_SHOWN]]
            raise WaitTimeoutError(
                "\n".join([*texts, *(each.explain() for each in jobs[:2]), self._waiter.last_seen()])
            )

    @property
    def _patience(self) -> float:
        timers = self._spec.manager.timers
        longest = max(each for each in (0, timers.lost, timers.sweep) if each <= _LONGEST_TIMER)
        own = _PATIENCE_WITH_USERS_CONTROLLERS if self._controllers.users_own else 0
        return max(timers.retry, longest + 2 * self.look, own)

    def _wait_for_a_change(self, seen: float, longest: float) -> None:
        with suppress(WaitTimeoutError):
            self._waiter.until(lambda: self._waiter.activity.last_change > seen, longest)

    def _broken(self, standing: Standing) -> list[Broken]:
        for placed in standing.jobs:
            if isinstance(placed.kind, GatedKind) or kueue.ELASTIC_ANNOTATION in annotations_of(placed.job):
                raise UnavailableError(f"{_CALL} cannot judge {placed.life.last.key}, which may have several Workloads")
        started = self._waiter.history.started
        return [
            Broken(problem_of(f"promise {promise.__name__}", each, started), each.may_clear)
            for promise in PROMISES
            for each in promise(standing)
        ]
