"""Replacing a plane that has grown, with no test waiting for the boot."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from harness.errors import HarnessError
from harness.planes.plane import Plane

_log = logging.getLogger(__name__)
# An apiserver keeps recent changes for its watches, in a buffer that grows with their rate and hardly ever shrinks.
MOST_GROWTH = 1.5


def has_grown(plane: Plane) -> bool:
    return plane.megabytes() > MOST_GROWTH * plane.megabytes_at_boot


class _Boot(NamedTuple):
    old: Plane
    new: Plane
    done: Future[None]


class Renewal:
    """One boot at a time. `successor_of` gives a new plane, and the call that boots it."""

    def __init__(self, successor_of: Callable[[Plane], tuple[Plane, Callable[[], None]]]) -> None:
        self._successor_of = successor_of
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="mkharness boots a successor")
        self._boot: _Boot | None = None

    def step(self, idle: Iterable[Plane]) -> dict[Plane, Plane]:
        """Call it between tests. It gives the idle plane whose successor is ready, if there is one."""
        idle = list(idle)
        if self._boot is None:
            if old := next(filter(has_grown, idle), None):
                self._begin(old)
        elif self._boot.old.destroyed:
            self._abandon()
        elif self._boot.done.done() and self._boot.old in idle:
            old, new, done = self._boot
            if not (error := done.exception()):
                self._boot = None
                return {old: new}
            self._abandon()
            _give_up_on(old, error)
        return {}

    def close(self) -> None:
        self._abandon()
        self._thread.shutdown()

    def _begin(self, old: Plane) -> None:
        try:
            new, boot = self._successor_of(old)
        except HarnessError as error:
            _give_up_on(old, error)
        else:
            self._boot = _Boot(old, new, self._thread.submit(boot))

    def _abandon(self) -> None:
        boot, self._boot = self._boot, None
        if boot:
            boot.new.is_unwanted = True
            boot.done.exception()
            boot.new.destroy()


def _give_up_on(old: Plane, error: BaseException) -> None:
    """The old plane is as good as ever, so no test need fail. The next attempt comes when it has grown again."""
    _log.warning("a control plane could not be renewed: %s", error)
    old.megabytes_at_boot = old.megabytes()
