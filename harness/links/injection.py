"""One fault while it is in force: what it has matched, and what it is holding."""

import asyncio
from dataclasses import dataclass, field

from harness.links.faults import Fault
from harness.links.records import Delivery, Request

Traffic = Request | Delivery


@dataclass(eq=False)
class Injection:
    """Any thread may read it; only the loop thread changes it."""

    fault: Fault
    planned: bool
    """It comes from a hunt or a plan, and not from the test's own code."""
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
