import json
import re
from typing import get_args

from harness.control.steps import Step, step_of
from tests.inner import ROOT

SCENARIO = [
    {
        "step": "inject",
        "name": "a",
        "fault": {"action": "hold", "after": {"kind": "Workload", "condition": "Admitted"}},
    },
    {"step": "wait-hit", "name": "a", "count": 2, "timeout": 5},
    {"step": "release", "name": "a", "count": 1},
    {"step": "end-fault", "name": "a"},
    {"step": "end-job", "kind": "RayJob", "name": "train", "result": "stop", "on": "worker1"},
    {"step": "kill-controller", "cluster": "manager"},
    {"step": "start-controller", "cluster": "manager"},
    {"step": "run-canaries", "kind": "TrainJob"},
]


def test_every_step_survives_being_stored():
    steps = [step_of(each, "the test") for each in SCENARIO]

    assert [type(each) for each in steps] == list(get_args(Step))
    assert [step_of(json.loads(each.model_dump_json()), "the test") for each in steps] == steps


def test_the_manual_gives_each_steps_fields():
    rows = [line.split("|") for line in (ROOT / "docs" / "exec.md").read_text().splitlines() if line.startswith("| `")]
    documented = {row[1].strip("` "): [re.findall(r"`(\w+)`", cell) for cell in row[2:4]] for row in rows}

    for model in get_args(Step):
        fields = dict(model.model_fields)
        name = fields.pop("step").default
        required = [each for each in fields if fields[each].is_required()]
        assert documented[name] == [required, [each for each in fields if each not in required]]
