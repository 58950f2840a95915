"""What a test tells the stand-ins: it takes the place of the pods, and of what they would compute."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.execution.execution import Ending, Stall


class JobOutcomes:
    """One per test. It outlives any restart of the operators, as real pods would."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._endings: dict[str, Ending] = {}
        self._stalls: list[Stall] = []
        self._listeners: list[Callable[[str | None], None]] = []

    def end(self, run_id: str, ending: Ending) -> None:
        with self._lock:
            if run_id in self._endings:
                return
            self._endings[run_id] = ending
        self._notify(run_id)

    def ending(self, run_id: str) -> Ending | None:
        return self._endings.get(run_id)

    @contextmanager
    def stall(self, step: Stall) -> Iterator[None]:
        self._stalls.append(step)
        try:
            yield
        finally:
            self._stalls.remove(step)
            self._notify(None)

    def is_stalled(self, step: Stall) -> bool:
        return step in self._stalls

    def subscribe(self, listener: Callable[[str | None], None]) -> None:
        """`listener` is given the run that has ended, or None when any job may be able to go on."""
        self._listeners.append(listener)

    def _notify(self, run_id: str | None) -> None:
        for listener in tuple(self._listeners):
            listener(run_id)
