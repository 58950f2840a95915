"""From a scenario that failed to a short test that fails time after time.

These are generators. Each yields the runs that it wants, and is sent their outcomes, so that many share the runners.
"""

import math
from collections.abc import Callable, Collection, Generator, Iterator
from typing import NamedTuple, TypeVar

from harness.explore.scenarios.errand import Errand
from harness.explore.scenarios.moves import HIT, IDLE, ORIENT, QUOTA, SUBMIT
from harness.explore.scenarios.runs import AsTest, Outcome
from harness.explore.scenarios.scenario import WORKERS, Overrides, Scenario, Step, patient, without
from harness.explore.scenarios.symptoms import Symptom

_T = TypeVar("_T")
Inquiry = Generator[list[Errand | AsTest], list[Outcome], _T]
CONFIRMATIONS = 6
_CERTAIN = 0.99
_MOST_STEPS_UNSHRUNK = 6
_NO_DEEDS = (IDLE, HIT, ORIENT)


class _Edit(NamedTuple):
    """To drop a step, or to put back the default of one of its fields or of an override."""

    step: int | None
    field: str = ""


class Case:
    def __init__(self, symptom: Symptom, scenario: Scenario, is_time_short: Callable[[], bool]) -> None:
        self.symptom = symptom
        self.best = scenario
        self.is_shrunk = False
        self.is_cut_short = False
        """The time ran out while it was still too long to be read as a test."""
        self._is_time_short = is_time_short

    def inquire(self) -> Inquiry[Outcome | None]:
        """A failing run of the test, if that failed in all of its `CONFIRMATIONS`."""
        for candidate in (self.best.with_steps(patient(self.best.steps)), self.best, self.best):
            if (yield from self._shows(candidate)):
                break
        else:
            return None
        yield from self._shrink(self.best)
        shrunk = self.best
        if not self.is_shrunk and sum(each.move != IDLE for each in shrunk.steps) > _MOST_STEPS_UNSHRUNK:
            self.is_cut_short = True
            return None
        if confirmed := (yield from self._confirm()):
            return confirmed
        for firmer in _firmer(shrunk):
            if (yield from self._shows(firmer)) and (confirmed := (yield from self._confirm())):
                return confirmed
        self.best = shrunk
        return None

    def _shows(self, scenario: Scenario) -> Inquiry[bool]:
        [outcome] = yield [Errand(scenario=scenario)]
        if symptom := outcome.symptoms.get(self.symptom.gist):
            self.best, self.symptom = outcome.scenario, symptom
        return symptom is not None

    def _confirm(self) -> Inquiry[Outcome | None]:
        for size in (2, CONFIRMATIONS - 2):
            outcomes = yield [AsTest(self.best)] * size
            if not all(self.symptom.gist in each.symptoms for each in outcomes):
                return None
        return outcomes[-1]

    def _shrink(self, base: Scenario) -> Inquiry[None]:
        """Probabilistic delta debugging: each run tries the set of edits that is expected to remove the most."""
        needed, made = dict(_edits(base, self.symptom.job)), set[_Edit]()
        verdicts = {base: True}
        while open_edits := sorted((each for each in needed if needed[each] < _CERTAIN), key=needed.__getitem__):
            if self._is_time_short():
                return
            chances = [
                math.prod(1 - needed[each] for each in open_edits[: size + 1]) for size in range(len(open_edits))
            ]
            size = max(range(len(chances)), key=lambda each: (each + 1) * chances[each])
            tried = open_edits[: size + 1]
            if (candidate := _edited(base, {*made, *tried})) not in verdicts:
                verdicts[candidate] = yield from self._shows(candidate)
            for each in tried:
                needed[each] = 1 if verdicts[candidate] else needed[each] / (1 - chances[size])
            made |= {*tried} if verdicts[candidate] else set()
        self.is_shrunk = True
        yield from self._drop_the_tail()

    def _drop_the_tail(self) -> Inquiry[None]:
        """A step after the failure may rest on it, and would then fail the test even once the bug is fixed."""
        while (deeds := [index for index, step in enumerate(self.best.steps) if step.move not in _NO_DEEDS])[1:]:
            shorter = _edited(self.best, {_Edit(deeds[-1])})
            if shorter == self.best or not (yield from self._shows(shorter)):
                return


def _edits(scenario: Scenario, culprit: str) -> Iterator[tuple[_Edit, float]]:
    """Each with the chance that the failure needs what it takes away."""
    for index, step in enumerate(scenario.steps):
        is_its_own = step.job == culprit or not culprit
        if step.move not in _NO_DEEDS:
            yield (
                _Edit(index),
                0.9 if is_its_own and step.move == SUBMIT else 0.1 if step.job and not is_its_own else 0.3,
            )
        simple = ("variant", "priority") if step.move == SUBMIT else ("occurrence",)
        yield from (
            (_Edit(index, name), 0.15) for name in simple if getattr(step, name) != Step.model_fields[name].default
        )
    changed = scenario.overrides.model_dump(exclude_none=True, include={"dispatcher", "worker_lost_timeout"})
    yield from ((_Edit(None, name), 0.25) for name in changed)


def _edited(scenario: Scenario, edits: Collection[_Edit]) -> Scenario:
    def defaults(model: type[Step | Overrides], index: int | None) -> dict[str, object]:
        return {
            each.field: model.model_fields[each.field].default for each in edits if each.field and each.step == index
        }

    steps = [step.model_copy(update=defaults(Step, index)) for index, step in enumerate(scenario.steps)]
    dropped = {each.step for each in edits if each.step is not None and not each.field}
    needing_priority = {step.job for step in steps if step.move == SUBMIT and not step.priority}
    dropped |= {index for index, step in enumerate(steps) if step.move == "prioritize" and step.job in needing_priority}
    for index, step in enumerate(steps):
        later = [each for number, each in enumerate(steps) if number > index and number not in dropped]
        # Without either, a step that names a worker would meet the job's worker only by chance.
        if any(each.names_a_worker and (each.move != QUOTA or each.value) for each in later):
            dropped -= {index} if _pins(steps, index) else set()
        elif step.move == ORIENT:
            dropped.add(index)
    overrides = scenario.overrides.model_copy(update=defaults(Overrides, None))
    return Scenario(overrides=overrides).with_steps(without(steps, dropped))


def _pins(steps: list[Step], index: int) -> bool:
    return all(each.move == QUOTA for each in steps[: index + 1]) and steps[index].value == 0


def _firmer(scenario: Scenario) -> Iterator[Scenario]:
    """With more waits, or with room on only one worker."""
    steps = patient(scenario.steps)
    pins = [[Step(move=QUOTA, on=role, value=0)] for role in reversed(WORKERS) if scenario.overrides.workers != 1]
    is_pinned = bool(steps) and _pins(steps, 0)
    for prelude in [[], *([] if is_pinned else pins)]:
        if (firmer := scenario.with_steps([*prelude, *steps])) != scenario:
            yield firmer
