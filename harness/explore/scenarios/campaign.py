"""One exploration: sharing the runners between new scenarios and the inquiries into those that failed."""

import shutil
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field

from harness.errors import HarnessError
from harness.explore.scenarios.errand import Errand
from harness.explore.scenarios.findings import Findings
from harness.explore.scenarios.journal import Finding, Journal
from harness.explore.scenarios.runs import AsTest, Outcome, Runs
from harness.explore.scenarios.shrinking import Case, Inquiry
from harness.explore.trial import Result

_MOST_UNJUDGED_IN_A_ROW = 5
# Of the time, the part at its end that goes to confirming what has been found, and the most seconds that this takes.
_LAST_PART, _LONGEST_LAST_PART = 0.3, 240.0


@dataclass(eq=False)
class _Inquiring:
    finding: Finding
    case: Case
    inquiry: Inquiry[Outcome | None]
    wanted: list[Errand | AsTest]
    outcomes: list[Outcome] = field(default_factory=list)
    under_way: int = 0


class Campaign:
    def __init__(
        self, runs: Runs, journal: Journal, findings: Findings, new_errand: Callable[[], Errand], seconds: float
    ) -> None:
        self._runs, self._journal, self._findings, self._new_errand = runs, journal, findings, new_errand
        self.deadline = time.monotonic() + seconds
        self._last_part = self.deadline - min(_LAST_PART * seconds, _LONGEST_LAST_PART)
        self._inquiries: list[_Inquiring] = []
        self._under_way: dict[Future[Result], _Inquiring | None] = {}
        self._unjudged_in_a_row = 0
        self.judged = self.unjudged = self.with_a_running_job = 0
        self.why_unjudged = ""

    def step(self, runners: int) -> bool:
        """Keep that many at work, for up to a second. Says whether a run has ended."""
        while len(self._under_way) < runners:
            self._start_one(runners)
        done, _ = wait(self._under_way, timeout=1, return_when=FIRST_COMPLETED)
        for future in done:
            self._take(self._runs.outcome_of(future), self._under_way.pop(future))
        return bool(done)

    def _is_time_short(self) -> bool:
        return time.monotonic() > self._last_part

    def _start_one(self, runners: int) -> None:
        # Some always look for more, or a common failure would keep the rare ones from being found.
        most = runners if self._is_time_short() else max(1, runners - max(1, runners // 3))
        is_all_running = not any(each.wanted for each in self._inquiries)
        if is_all_running and len(self._inquiries) < most:
            self._open_inquiry()
        inquiring = next((each for each in self._inquiries if each.wanted), None)
        self._under_way[self._runs.start(inquiring.wanted.pop() if inquiring else self._new_errand())] = inquiring
        if inquiring:
            inquiring.under_way += 1

    def _open_inquiry(self) -> None:
        if finding := self._findings.next_to_inquire(has_time=not self._is_time_short()):
            inquiry = (case := Case(finding.symptom, finding.scenario, self._is_time_short)).inquire()
            self._inquiries.append(_Inquiring(finding, case, inquiry, next(inquiry)))
            self._findings.in_hand.append(finding)

    def _take(self, outcome: Outcome, inquiring: _Inquiring | None) -> None:
        self._count(outcome)
        self._journal.coverage.add(outcome.account.news)
        for state, steps in outcome.account.paths.items():
            self._journal.paths.setdefault(state, outcome.scenario.model_copy(update={"steps": tuple(steps)}))
        if not inquiring:
            self._findings.take(outcome, self._journal.runs, is_new=True)
            _discard(outcome)
            return
        inquiring.under_way -= 1
        inquiring.outcomes.append(outcome)
        if outcome.account.steps:  # A test that fails in another way may only have met a step that it could not do.
            self._findings.take(outcome, self._journal.runs, is_new=False)
        if not inquiring.under_way and not inquiring.wanted:
            outcomes, inquiring.outcomes = inquiring.outcomes, []
            self._go_on(inquiring, outcomes)
            for each in outcomes:
                _discard(each)

    def _go_on(self, inquiring: _Inquiring, outcomes: list[Outcome]) -> None:
        finding, case = inquiring.finding, inquiring.case
        try:
            inquiring.wanted = inquiring.inquiry.send(outcomes)
        except StopIteration as end:
            self._inquiries.remove(inquiring)
            self._findings.in_hand[:] = [each.finding for each in self._inquiries]
            self._findings.conclude(finding, case, end.value)
        else:
            self._findings.advance(finding, case, outcomes[-1])

    def _count(self, outcome: Outcome) -> None:
        self._journal.runs += 1
        self.with_a_running_job += outcome.account.has_run_a_job
        if not outcome.unjudged:
            self.judged, self._unjudged_in_a_row = self.judged + 1, 0
            return
        self.unjudged, self.why_unjudged = self.unjudged + 1, outcome.unjudged
        self._unjudged_in_a_row += 1
        if self._unjudged_in_a_row >= _MOST_UNJUDGED_IN_A_ROW:
            raise HarnessError(f"{_MOST_UNJUDGED_IN_A_ROW} runs in a row could not be judged: {outcome.unjudged}")


def _discard(outcome: Outcome) -> None:
    if outcome.bundle:
        shutil.rmtree(outcome.bundle.folder, ignore_errors=True)
