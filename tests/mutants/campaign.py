"""Spreading the unmutated tests, and then the mutants, over the runners."""

import queue
import threading
from collections import defaultdict

from tests.mutants.choosing import likeliest_first
from tests.mutants.judging import Fate, judge, unmutated_failure
from tests.mutants.protocol import Outcome


def measure(runners, timeout):
    """Each test's result on the unmutated copy, with what it covers."""
    [tests, *_] = _on_each(runners, lambda runner: runner.start())
    waiting, baseline = iter(tests), {}

    def work(runner):
        for test in waiting:
            result = baseline[test] = runner.run(test, None, timeout, measured=True)
            if result.outcome is not Outcome.PASSED:
                raise unmutated_failure(test, result)

    _on_each(runners, work)
    return baseline


def judge_all(runners, candidates, count, baseline, timeout, announce):
    """The verdicts on the first `count` candidates that can start, in their order, whichever runner is quickest."""
    places, waiting, verdicts, killers = iter(range(count)), iter(candidates), {}, defaultdict(set)

    def work(runner):
        for _ in places:
            for mutant in waiting:
                neighbours = killers[mutant.path, mutant.function]
                verdict = judge(runner, mutant, likeliest_first(mutant, baseline, neighbours), timeout)
                announce(mutant, verdict)
                if verdict.fate is Fate.KILLED:
                    neighbours.add(verdict.why)
                if verdict.fate is not Fate.CANNOT_START:
                    verdicts[mutant] = verdict
                    break

    _on_each(runners, work)
    return {mutant: verdicts[mutant] for mutant in candidates if mutant in verdicts}


def _on_each(runners, work):
    """The first error is raised at once, and so is an interrupt. The other threads end with the process."""
    ends = queue.SimpleQueue()

    def attempt(runner):
        try:
            ends.put(work(runner))
        except Exception as error:
            ends.put(error)

    for runner in runners:
        threading.Thread(target=attempt, args=[runner], daemon=True).start()
    results = []
    for _ in runners:
        results.append(ends.get())
        if isinstance(results[-1], Exception):
            raise results[-1]
    return results
