"""Running steps on a fleet, as the very lines that a test would have. One that cannot be done is left out."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from harness import jobs
from harness.errors import WaitTimeoutError
from harness.explore.scenarios.moves import HIT, IDLE, MOVES, ORIENT
from harness.explore.scenarios.scenario import Role, Step, without
from harness.explore.scenarios.source import CONSTANTS, OTHER, PRIORITY_CLASSES, imports_of, line_of
from harness.fleet.cluster import Cluster
from harness.fleet.faults import ActiveFault
from harness.fleet.fleet import Fleet
from harness.history.progress.standing import Placed, Standing
from harness.kube.conditions import is_true
from harness.kube.errors import ApiError


@dataclass
class _Block:
    index: int
    entered: AbstractContextManager[object] | None = None
    is_awaited: bool = False


class Player:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._steps: list[Step] = []
        self._dropped: set[int] = set()
        self._open: list[_Block] = []
        self._priorities: set[str] = set()
        self._names: dict[str, Any] = {"fleet": fleet, "manager": fleet.manager, "jobs": jobs, "is_true": is_true}
        self._names |= dict(zip(("one", "other"), fleet.workers, strict=False))
        self._run("\n".join(CONSTANTS))

    @property
    def done(self) -> list[Step]:
        """The steps that have had an effect."""
        idle = {each.index for each in self._open if isinstance(each.entered, ActiveFault) and not each.entered.hits}
        return without(self._steps, self._dropped | idle)

    @property
    def open(self) -> list[Step]:
        return [self._steps[each.index] for each in self._open]

    def cluster(self, role: Role) -> Cluster | None:
        found: Cluster | None = self._names.get(role)
        return found

    def standing(self) -> Standing:
        self.fleet.history.catch_up()
        return self.fleet._progress.standing()

    def placed(self, name: str | None, standing: Standing | None = None) -> Placed | None:
        return next((each for each in (standing or self.standing()).jobs if each.life.slot.name == name), None)

    def play(self, step: Step) -> None:
        self.close_to(step.depth)
        if step.move == HIT:  # They are put in anew, where this run has its hits.
            return
        if not self._is_possible(step):
            self.play(Step(move=IDLE, depth=step.depth))
        index, move = len(self._steps), MOVES[step.move]
        self._steps.append(step)
        self._open += [_Block(index)] * move.is_block
        try:
            if self._is_possible(step):
                self._perform(step)
            else:
                self._dropped.add(index)
        except ApiError:
            self._dropped.add(index)
        except WaitTimeoutError:
            if self._is_possible(step):
                raise
            self._dropped.add(index)  # What it needs went just as it began.
        if step.move in (IDLE, "linger"):
            self._note_hits(step)

    def close_to(self, depth: int) -> None:
        while len(self._open) > depth:
            if (self._steps[-1].move, self._steps[-1].depth) not in [
                (each, len(self._open)) for each in (IDLE, "linger")
            ]:
                self.play(Step(move=IDLE, depth=len(self._open)))
            block = self._open.pop()
            if isinstance(block.entered, ActiveFault) and not block.entered.hits:
                self._dropped.add(block.index)
            if block.entered:
                block.entered.__exit__(None, None, None)
            elif block.index not in self._dropped:
                self._run(line_of(step := self._steps[block.index], MOVES[step.move].closing))

    def _perform(self, step: Step) -> None:
        self._run("\n".join(imports_of([step])))
        if step.priority and step.priority not in self._priorities:
            self._run(PRIORITY_CLASSES[step.priority])
            self._priorities.add(step.priority)
        line = line_of(step, MOVES[step.move].line, is_bound=False)
        self.fleet.history.note("step", line)
        if line.startswith("with "):
            self._open[-1].entered = entered = eval(line.removeprefix("with ").removesuffix(":"), self._names)
            entered.__enter__()
            if isinstance(entered, ActiveFault):
                entered._remedy = None  # If it never fires it is left out, and fails nothing.
        else:
            self._run(line)
        if step.move == ORIENT and self.cluster("other"):
            self._run(OTHER)

    def _is_possible(self, step: Step) -> bool:
        if not (awaits := MOVES[step.move].awaits):
            return step.job is None or step.job in self._names or "{job}." not in MOVES[step.move].line
        if not (placed := self.placed(step.job)):
            return False
        there = self.cluster(step.on) if step.on else None
        worker = there.name if there else placed.chosen
        runs = worker in placed.running_on and not self.fleet._execution.is_ending(placed.kind, placed.copies[worker])
        return {"workload": bool(placed.workload), "copy": worker in placed.copies, "run": runs}[awaits]

    def _note_hits(self, wait: Step) -> None:
        """A test waits for a hit before it waits for quiet, which on a slow machine could come first."""
        for depth, block in enumerate(self._open):
            is_aimed = self._steps[block.index].by and isinstance(block.entered, ActiveFault) and block.entered.hits
            if is_aimed and not block.is_awaited:
                block.is_awaited = True
                self._steps.insert(-1, Step(move=HIT, depth=wait.depth, value=depth))

    def _run(self, code: str) -> None:
        exec(code, self._names)
