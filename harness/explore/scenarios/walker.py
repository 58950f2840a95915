"""Making a scenario up as it runs, so that each step suits the state that the last one left."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from harness.explore.scenarios.choices import QUOTAS, Choices, explorable_kinds
from harness.explore.scenarios.coverage import Chooser, Coverage, Option, Point, Rut, appeal
from harness.explore.scenarios.moves import FAULT, IDLE, ORIENT, QUOTA, SUBMIT
from harness.explore.scenarios.player import Player
from harness.explore.scenarios.scenario import JobName, Step, recipe_of
from harness.explore.scenarios.source import EVENTS
from harness.history.progress.room import has_room
from harness.kube import kueue
from harness.links.records import TEST_CLIENT, Delivery, Request

_DEEPEST = 2
_MOST_OCCURRENCES = 3
# The chances, at each step.
_OF_A_BLOCK, _OF_A_FAULT, _OF_LEAVING_A_BLOCK, _OF_A_WAIT, _OF_ANOTHER_JOB = 0.3, 0.25, 0.45, 0.85, 0.15


class Walker:
    def __init__(self, player: Player, known: Coverage, ruts: Sequence[Rut], seed: int) -> None:
        self._player, self._ruts, self._dice = player, ruts, random.Random(seed)
        self._chooser = Chooser(known, self._dice)
        self._kinds = explorable_kinds(player.fleet._spec)
        self._focus: JobName = next((each.job for each in reversed(player.done) if each.job), "alpha")
        self._steps = player.done
        self._oriented: tuple[str, str] | None = None
        self.paths: dict[str, list[Step]] = {}
        """The steps that led to each state that was new."""

    @property
    def news(self) -> Coverage:
        return self._chooser.news

    def walk(self, length: int) -> None:
        if not self._player.done:
            self._share_out_quota()
        for _ in range(length):
            while self._player.open and self._dice.random() < _OF_LEAVING_A_BLOCK:
                self._player.close_to(len(self._player.open) - 1)
                self._pause()
            self._take_a_turn()
        self._player.close_to(0)
        self._look()
        for self._focus in get_args(JobName):
            if (endings := list(self._look().endings())) and self._dice.random() < self._appeal(endings[0]) / 2:
                self._play(self._dice.choice(endings))

    def _share_out_quota(self) -> None:
        choices = self._look()
        for role, worker in choices.workers.items():
            amount = self._dice.choice([*QUOTAS[role == "one" and self._dice.random() < 0.7 :], None])
            if amount in QUOTAS[:2] and choices.can_set_quota(worker, amount):
                self._play(Step(move=QUOTA, on=role, value=amount))

    def _take_a_turn(self) -> None:
        if self._dice.random() < _OF_ANOTHER_JOB and self._player.placed(self._focus):
            names = get_args(JobName)
            used = sum(any(each.job == name for each in self._player.done) for name in names)
            self._focus = self._dice.choice(names[: used + 1])
        choices = self._oriented_look()
        if len(self._player.open) < _DEEPEST and self._dice.random() < _OF_A_BLOCK:
            self._play(block := self._choose(choices, choices.blocks()))
            if block.move != "stall":
                self._pause()
            choices = self._look()
        is_new = not choices.placed and self._dice.random() < 0.8
        step = self._choose(choices, choices.submissions(self._kinds) if is_new else choices.deeds())
        if len(self._player.open) <= _DEEPEST and self._dice.random() < _OF_A_FAULT:
            self._aim_a_fault(choices, step)
        requests, deliveries = len(self._player.fleet.history.requests()), len(self._player.fleet.history.deliveries())
        self._play(step)
        self._pause()
        history = self._player.fleet.history
        self._learn(step, [*history.requests()[requests:], *history.deliveries()[deliveries:]])

    def _aim_a_fault(self, choices: Choices, step: Step) -> None:
        kind = choices.placed.kind.name if choices.placed else step.kind if step.move == SUBMIT else ""
        points = [each for each in self._chooser.known.traffic.get(step.move, []) if kind or each.is_workload]
        if faults := [fault for point in points for fault in choices.faults(point, kind)]:
            options = [
                Option(f"{FAULT} {each.value}", f"{choices.label_of(each)} {each.occurrence}", each, self._appeal(each))
                for each in faults
            ]
            self._play(self._chooser.choose(step.move, options))

    def _learn(self, step: Step, traffic: Iterable[Request | Delivery]) -> None:
        choices, times = self._look(), Counter[Point]()
        plurals = {kueue.WORKLOAD.plural, *([choices.placed.kind.resource.plural] if choices.placed else ())}
        runs_jobs = self._player.fleet._spec.execution.names
        for each in traffic:
            controller, _, home = each.client.partition("@")
            verb = (
                EVENTS
                if isinstance(each, Delivery)
                else "update|patch"
                if each.verb in ("update", "patch")
                else each.verb
            )
            is_aim = each.resource in plurals and self._focus in each.name and verb not in ("list", "watch")
            if is_aim and controller not in (TEST_CLIENT, *runs_jobs, *choices.standing.timeline.operators):
                point = Point(
                    controller=controller,
                    by=choices.side_of(home),
                    on=choices.side_of(each.cluster),
                    verb=verb,
                    is_workload=each.resource == kueue.WORKLOAD.plural,
                    subresource=each.subresource if isinstance(each, Request) else "",
                )
                times[point] += 1
        points = [
            point.model_copy(update={"occurrence": number + 1})
            for point, count in times.items()
            for number in range(min(count, _MOST_OCCURRENCES))
        ]
        self.news.add(Coverage(traffic={step.move: points}))

    def _oriented_look(self) -> Choices:
        """Which worker gets a job may be a race, so later steps must name the winner, and not a worker."""
        choices = self._look()
        placed = choices.placed
        if self._player.open or not placed or placed.chosen not in placed.copies:
            return choices
        rivals = [each.name for each in self._player.fleet.workers if each.name != placed.chosen]
        if self._oriented == (self._focus, placed.chosen) or all(
            has_room(choices.standing, each, placed.workload) is False for each in rivals
        ):
            return choices
        self._oriented = (self._focus, placed.chosen)
        self._play(Step(move=ORIENT, job=self._focus))
        return self._look()

    def _look(self) -> Choices:
        choices = Choices(self._player, self._focus)
        if choices.placed:
            self.news.states[choices.state] = 1
            if choices.state not in self._chooser.known.states:
                self.paths.setdefault(choices.state, self._player.done)
        return choices

    def _choose(self, choices: Choices, steps: Iterable[Step]) -> Step:
        options = [Option(each.move, choices.label_of(each), each, self._appeal(each)) for each in steps]
        return self._chooser.choose(choices.state, options)

    def _appeal(self, step: Step) -> float:
        recipe = recipe_of(each for each in self._steps if each.job in (None, self._focus))
        return appeal(self._ruts, recipe, recipe | {step.ingredient})

    def _pause(self) -> None:
        done = self._player.done
        is_waited = done and (done[-1].move, done[-1].depth) == (IDLE, len(self._player.open))
        if not is_waited and self._dice.random() < _OF_A_WAIT:
            self._play(Step(move=IDLE))

    def _play(self, step: Step) -> None:
        self._player.play(step.model_copy(update={"depth": len(self._player.open)}))
        self._steps = self._player.done
