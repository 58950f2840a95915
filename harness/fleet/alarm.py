"""Failures that happen on other threads, kept until the test's own thread can raise them."""

import traceback
from collections.abc import Callable

from harness.errors import FleetError
from harness.history.history import History


class Alarm:
    def __init__(self, history: History) -> None:
        self.probes: list[Callable[[], None]] = []
        """Run by each `check`, for what has to be looked for. They may raise."""
        self._history = history
        self._messages: list[str] = []
        self._raised = 0

    def sound(self, message: str, *, client: str = "") -> None:
        """Fail the test, and wake its wait. A repeat, as from a reconcile that raises every time, is dropped."""
        if message not in self._messages:
            self._messages.append(message)
            self._history.note("failure", message, client=client, cluster=client.partition("@")[2])

    def sound_for(self, client: str, doing: str, error: BaseException) -> None:
        trace = "".join(traceback.format_exception(error)).rstrip()
        self.sound(f"{client} raised {type(error).__name__} while {doing}:\n{trace}", client=client)

    def check(self) -> None:
        __tracebackhide__ = True
        for probe in self.probes:
            probe()
        if fresh := self._messages[self._raised :]:
            self._raised += len(fresh)
            more = [f"... and {len(fresh) - 3} more"] if len(fresh) > 3 else []
            raise FleetError("\n\n".join(fresh[:3] + more))
