"""Steps on a real fleet."""

import pytest

from harness.explore.scenarios.choices import Choices, explorable_kinds
from harness.explore.scenarios.player import Player
from harness.explore.scenarios.scenario import Step
from tests.objects import run_of


class Overtaken(Player):
    def _perform(self, step):
        if step.move == "fail":
            self._run("alpha.patch_workload({'spec': {'active': False}}); alpha.wait_withdrawn()")
            run_of(self.fleet).waiter.timeout = 0.1
        super()._perform(step)


@pytest.mark.fleet(kinds=["Job"])
def test_a_step_is_left_out_if_its_job_stops_just_as_it_begins(fleet, monkeypatch):
    player, submit = Overtaken(fleet), Step(move="submit", job="alpha", kind="Job")
    player.play(submit)
    player._run("alpha.wait_running()")

    with monkeypatch.context() as patches:
        patches.setattr(waiter := run_of(fleet).waiter, "timeout", waiter.timeout)
        player.play(Step(move="fail", job="alpha"))

    assert player.done == [submit]


@pytest.mark.fleet(kinds=["Job", "RayJob"])
def test_a_name_is_used_again_only_for_its_kind(fleet):
    player, kinds = Player(fleet), explorable_kinds(fleet._spec)
    player.play(Step(move="submit", job="alpha", kind="Job"))

    assert {each.kind for each in Choices(player, "alpha").submissions(kinds)} == {"Job"}
    assert {each.kind for each in Choices(player, "bravo").submissions(kinds)} == {"Job", "RayJob"}
