"""Whatever the steps, their test is Python that defines each name before it uses it."""

import ast
import builtins
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from harness.explore.scenarios.moves import FAULT, HIT, IDLE, MOVES, SUBMIT
from harness.explore.scenarios.scenario import JobName, Overrides, Scenario, Step, patient, tidied, without
from harness.explore.scenarios.source import source_of, story_of

TEXTS = st.text(max_size=6) | st.just('"); import os #\n')


@st.composite
def scenarios(draw):
    steps, depth = [], 0
    for move in draw(st.lists(st.sampled_from([SUBMIT, SUBMIT, *sorted(MOVES.keys() - {HIT})]), max_size=10)):
        depth, line = draw(st.integers(0, min(depth, 4))), MOVES[move].line
        steps.append(
            Step(
                move=move,
                depth=depth,
                job=draw(st.sampled_from(get_args(JobName)[:2])) if "{job}" in line + MOVES[move].words else None,
                on=draw(st.sampled_from(["manager", "one", "other"])),
                by="manager" if move == FAULT else None,
                kind="Job",
                priority=draw(st.sampled_from([None, "high"])) if move != "prioritize" else "low",
                target=draw(TEXTS),
                value=draw(TEXTS),
            )
            if move != IDLE
            else Step(move=IDLE, depth=depth)
        )
        depth += MOVES[move].is_block
    return Scenario(overrides=Overrides(gc_interval=draw(st.sampled_from([None, 3])))).with_steps(steps)


def is_well_nested(steps):
    allowed = [0, *(each.depth + MOVES[each.move].is_block for each in steps)]
    return all(step.depth <= most for step, most in zip(steps, allowed, strict=False))


@given(scenarios(), TEXTS)
def test_a_test_uses_no_name_before_it_has_one_and_text_stays_text(scenario, comment):
    tree = ast.parse(source_of(scenario, "test_it", None, [comment]))

    imports = [each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom)]
    known = {"fleet", "it", "each", *dir(builtins), *(name.name for each in imports for name in each.names)}
    assert "os" not in known
    names = [each for each in ast.walk(tree) if isinstance(each, ast.Name)]
    for name in sorted(names, key=lambda each: (each.lineno, isinstance(each.ctx, ast.Store))):
        assert isinstance(name.ctx, ast.Store) or name.id in known
        known.add(name.id)
    assert ast.unparse(tree.body[-1].body[-1]) == "fleet.assert_progress()"


@given(scenarios(), st.sets(st.integers(0, 20)))
def test_edits_keep_the_blocks_whole(scenario, dropped):
    for steps in (scenario.steps, without(scenario.steps, dropped), patient(scenario.steps)):
        assert is_well_nested(steps)
        assert tidied(tidied(steps)) == tidied(steps)


def test_a_scenario_reads_as_it_runs():
    scenario = Scenario().with_steps(
        [
            Step(move=SUBMIT, job="alpha", kind="RayJob"),
            Step(move="orient", job="alpha"),
            Step(move="down", on="manager", target="kueue"),
            Step(move="cut", on="one", depth=1),
            Step(move="succeed", job="alpha", depth=2),
            Step(move="delete", job="bravo"),
        ]
    )

    assert source_of(scenario, "test_it", None).splitlines()[3:] == [
        "def test_it(fleet):",
        "    manager = fleet.manager",
        '    alpha = fleet.submit(jobs.rayjob("alpha"))',
        "    one = alpha.wait_dispatched()",
        "    manager.controller().kill()",
        "    with fleet.link(one).cut():",
        "        alpha.succeed()",
        "        fleet.wait_idle()",
        "    fleet.wait_idle()",
        "    manager.controller().start()",
        "    fleet.assert_progress()",
    ]
    assert list(story_of(scenario))[2:] == [
        "- Kill kueue on manager, until this is done:",
        "  - Cut the manager off from one, until this is done:",
        "    - Let alpha succeed.",
    ]
