"""A command that runs pytest takes it along, however it is ended."""

import json
import signal

import pytest

from harness.documents import FORMAT_VERSION
from harness.explore.order import Order, new_record, write_order
from tests.processes import MKHARNESS, assert_nothing_left, copy_case, names

TEST = "test_holding.py::test_holds_a_fleet"


@pytest.mark.parametrize(
    ("arguments", "ending"),
    [
        (["hunt", TEST], signal.SIGKILL),
        (["replay", "plan.json"], signal.SIGTERM),
        (["bisect", TEST], signal.SIGKILL),
        (["compare", "reference", "reference", TEST, "-n1"], signal.SIGKILL),
    ],
    ids=["hunt", "replay", "bisect", "compare"],
)
def test_it_leaves_no_process_and_no_temporary_folder(start, tmp_path, arguments, ending):
    copy_case("holding", tmp_path)
    (tmp_path / "plan.json").write_text(json.dumps({"test": TEST, "faults": []}))
    ran = {"main": ["test_holding.py::test_comes_next", TEST]}
    write_order(new_record(tmp_path / "fleet-artifacts"), Order(FORMAT_VERSION, "", [], 0, ran, {TEST: "call"}))
    command = start(*MKHARNESS, *arguments)
    command.wait_holding(tmp_path)
    processes = command.processes()
    assert "etcd" in names(processes)

    command.child.send_signal(ending)

    assert_nothing_left(processes, tmp_path)
    assert list((tmp_path / "tmp").iterdir()) == []
