"""What has been tried, so that a walk can go where none has been."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from harness.explore.scenarios.scenario import Step
from harness.topology.schema import Section

Side = Literal["manager", "home", "away"]
"""`home` is the worker that has the job, or is likeliest to get it."""


class Point(Section):
    """Some of a controller's traffic about one job."""

    controller: str
    by: Side
    on: Side
    verb: str
    is_workload: bool
    subresource: str = ""
    occurrence: int = 1


class Rut(NamedTuple):
    """The recipe of a failure that has its test, and in how many scenarios that has been seen."""

    recipe: frozenset[str]
    seen: int


def appeal(ruts: Sequence[Rut], before: frozenset[str], after: frozenset[str]) -> float:
    """Of going from one recipe to another. A job that meets an old failure can show no new one."""
    return math.prod(1 / (1 + each.seen) ** 2 for each in ruts if each.recipe <= after and not each.recipe <= before)


class Option(NamedTuple):
    group: str
    label: str
    step: Step
    appeal: float = 1


class Coverage(BaseModel):
    states: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    """Each choice by itself, and after each state."""
    traffic: dict[str, list[Point]] = {}
    """What has followed each move."""

    def add(self, other: "Coverage") -> None:
        self.states.update(other.states)
        self.tried.update(other.tried)
        for move, points in other.traffic.items():
            self.traffic[move] = list(dict.fromkeys([*self.traffic.get(move, []), *points]))


class Chooser:
    """`news` has what this walk adds."""

    def __init__(self, known: Coverage, dice: random.Random) -> None:
        self.known, self.news, self._dice = known, Coverage(), dice

    def choose(self, state: str, options: Sequence[Option]) -> Step:
        """A group's chance does not grow with its size."""
        sizes = Counter(each.group for each in options)
        weights = [
            appeal / (sizes[group] * (1 + self._times(f"{state} > {label}")) * math.sqrt(1 + self._times(group)))
            for group, label, _, appeal in options
        ]
        [chosen] = self._dice.choices(options, weights)
        self.news.tried.update([chosen.group, f"{state} > {chosen.label}"])
        return chosen.step

    def _times(self, key: str) -> int:
        return self.known.tried[key] + self.news.tried[key]
