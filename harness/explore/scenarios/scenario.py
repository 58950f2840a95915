"""A scenario: a few settings, and a list of steps. A block's steps follow it, one level deeper."""

from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from harness.explore.scenarios.moves import FAULT, HIT, IDLE, MOVES, ORIENT, QUOTA, SUBMIT
from harness.topology.schema import Section

JobName = Literal["alpha", "bravo", "charlie", "delta"]
Role = Literal["manager", "one", "other"]
WORKERS: tuple[Role, Role] = ("one", "other")
Priority = Literal["low", "high"]


def _a_move(name: str) -> str:
    if name not in MOVES:
        raise ValueError(f"there is no move {name!r:.40}")
    return name


class Step(Section):
    """Only `job`, `on`, `by` and `builder` become code. The other fields are quoted."""

    move: Annotated[str, AfterValidator(_a_move)]
    depth: int = Field(default=0, ge=0, le=8)
    job: JobName | None = None
    on: Role | None = None
    kind: str = ""
    builder: str = Field(default="", pattern=r"^([A-Za-z_][\w.]*:[A-Za-z_]\w*)?$")
    """The class of a kind that is the user's own."""
    variant: str = ""
    priority: Priority | None = None
    target: str = ""
    """The name of a queue, a config or a controller."""
    value: int | str = ""
    by: Role | None = None
    """For a fault: where its controller runs. The rest says which of that one's traffic it strikes."""
    verb: str = ""
    subresource: str = ""
    occurrence: int = 1

    @property
    def names_a_worker(self) -> bool:
        return self.on in WORKERS or self.by in WORKERS

    @property
    def ingredient(self) -> str:
        """What it adds to a failure, whatever the job's kind and the worker. Empty if it only sets the scene."""
        if (family := MOVES[self.move].family) in ("", "end"):
            return family or self.variant
        how = [self.value, self.verb, self.subresource] if MOVES[self.move].is_block else []
        return " ".join(str(each) for each in [self.move, "on the manager" * (self.on == "manager"), *how] if each)


class Overrides(Section):
    """Fields of the topology."""

    kinds: tuple[str, ...] | None = None
    workers: int | None = None
    worker_lost_timeout: int | None = None
    gc_interval: int | None = None
    dispatcher: str | None = None


class Scenario(Section):
    overrides: Overrides = Overrides()
    steps: tuple[Step, ...] = ()

    @property
    def families(self) -> frozenset[str]:
        return frozenset(MOVES[each.move].family for each in self.steps) - {""}

    @property
    def recipe(self) -> frozenset[str]:
        return recipe_of(self.steps)

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(each.kind for each in self.steps if each.move == SUBMIT)

    def with_steps(self, steps: Iterable[Step]) -> "Scenario":
        tidy = tidied(list(steps))
        used = [kind for kind in self.overrides.kinds or () if any(each.kind == kind for each in tidy)]
        return Scenario(
            overrides=self.overrides.model_copy(update={"kinds": tuple(used) or self.overrides.kinds}), steps=tidy
        )


def recipe_of(steps: Iterable[Step]) -> frozenset[str]:
    return frozenset(each.ingredient for each in steps) - {""}


def without(steps: Sequence[Step], dropped: Collection[int]) -> list[Step]:
    """The steps of a block that is dropped stay, one level up."""
    kept: list[Step] = []
    enclosing: list[bool] = []
    for index, step in enumerate(steps):
        del enclosing[step.depth :]
        if index not in dropped:
            fault = {"value": sum(enclosing[: int(step.value)])} if step.move == HIT else {}
            kept.append(step.model_copy(update={"depth": sum(enclosing), **fault}))
        if MOVES[step.move].is_block:
            enclosing.append(index not in dropped)
    return kept


def tidied(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Without what could not be done or would only cost time. Each block ends with a wait, so that it has an effect."""
    submitted: set[JobName | None] = {None}
    orphans = set()
    for index, step in enumerate(steps):
        submitted |= {step.job} if step.move == SUBMIT else set()
        orphans |= {index} if step.job not in submitted and step.move != "namesake" else set()
    tidy: list[Step] = []
    for step in [*without(steps, orphans), Step(move=IDLE)]:
        for depth in range(_open_after(tidy), step.depth, -1):
            tidy += _idle_after(tidy, depth)
        if step.move == "linger" and tidy[-1:] == [Step(move=IDLE, depth=step.depth)]:
            tidy.pop()
        tidy += _idle_after(tidy, step.depth) if step.move == IDLE else [step]
    return tuple(tidy[:-1] if tidy and tidy[-1] == Step(move=IDLE) else tidy)


def patient(steps: Sequence[Step]) -> list[Step]:
    """With a wait before each step that follows a deed, so that less is left to chance."""
    waited: list[Step] = []
    for step in steps:
        last = waited[-1] if waited else None
        is_passive = last and last.move in (ORIENT, FAULT, "stall", HIT) and _open_after(waited) == step.depth
        if last and not is_passive and step.move != HIT and not (last.move == step.move == QUOTA):
            waited.append(Step(move=IDLE, depth=step.depth))
        waited.append(step)
    return waited


def _open_after(steps: Sequence[Step]) -> int:
    return steps[-1].depth + MOVES[steps[-1].move].is_block if steps else 0


def _idle_after(steps: Sequence[Step], depth: int) -> list[Step]:
    has_waited = bool(steps) and steps[-1].move in (IDLE, "linger") and steps[-1].depth == depth
    is_bare = depth == 0 and all(each.move == QUOTA for each in steps)
    return [] if has_waited or is_bare else [Step(move=IDLE, depth=depth)]
