"""`mkharness bisect`, and the record of a run's order."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import asdict, replace

import pytest
from hypothesis import given, strategies

from harness import InputError
from harness.documents import FORMAT_VERSION
from harness.explore.bisect import NotReproducedError, find_suspects, smallest_cause
from harness.explore.order import Order, new_record, read_order, records_in, write_order
from tests.inner import CASES, environment, run_pytest

# Loading these takes most of a trial's time.
QUICKLY = ("-p", "no:hypothesispytest")
ORDER = Order(
    FORMAT_VERSION,
    folder="/somewhere",
    arguments=["-n2"],
    seed=7,
    workers={"gw0": ["a.py::one", "a.py::same"], "gw1": ["b.py::two", "b.py::same", "b.py::victim", "b.py::later"]},
    failed={"a.py::same": "call", "b.py::same": "call", "b.py::victim": "call"},
)


def bisect(folder, *arguments):
    command = [sys.executable, "-c", "from harness.cli import main; main()", "bisect", *arguments]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


def test_it_finds_two_culprits_from_the_order_on_an_xdist_worker(tmp_path):
    shutil.copy(CASES / "leaks" / "order_dependent.py", tmp_path / "test_it.py")
    (tmp_path / "test_elsewhere.py").write_text("def test_stranger(): pass\n")
    run_pytest(tmp_path, *QUICKLY, "-n2", "--dist=loadgroup", "--fleet-artifacts=fleet-artifacts")

    found, hopeless = bisect(tmp_path, "test_victim"), bisect(tmp_path, "test_it.py::test_always_fails")

    assert found.returncode == 0, found.stdout + found.stderr
    assert found.stdout.startswith("test_it.py::test_victim failed after 3 tests in its process")
    assert found.stdout.splitlines()[-3:] == [
        "It is broken by 2 tests, of which none can be left out:",
        "  test_it.py::test_earlier[first culprit]",
        "  test_it.py::test_earlier[second::culprit@x]",
    ]
    assert hopeless.returncode == 1
    assert "it fails alone too" in hopeless.stdout

    (tmp_path / "test_it.py").write_text("def test_renamed(): pass\n")
    stale = bisect(tmp_path, "test_victim")
    assert stale.returncode == 2
    assert "the recorded command no longer runs these tests" in stale.stderr


def test_a_record_holds_no_credential_and_chooses_no_program(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "test_it.py").write_text("seen = []\ndef test_one(): seen.append(1)\ndef test_two(): assert not seen\n")
    (project / "conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--key')\n")
    ours = ["--fleet-artifacts=fleet-artifacts", "--fleet-timeout", "7"]
    run_pytest(project, *QUICKLY, "--key=tangerine", "--key", "clementine", *ours)
    [record] = records_in(project / "fleet-artifacts")
    assert not re.search("tangerine|clementine", record.read_text())
    assert "--fleet-timeout=7" in find_suspects("test_two", record).arguments
    order, marks = read_order(record), f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    for path in (project / "stowaway.py", project / "fleet-artifacts" / "test_it.py", tmp_path / "outside.py"):
        path.write_text(marks)

    def bisect_with(**changes):
        write_order(record, replace(order, **changes))
        return bisect(project, "test_two")

    stowaways = [
        "-p",
        "stowaway",
        "stowaway.py",
        "--rootdir=fleet-artifacts",
        "--confcutdir=..",
        "-oaddopts=-pstowaway",
    ]
    found = bisect_with(folder=str(tmp_path), arguments=[*order.arguments, *stowaways])
    refused = bisect_with(arguments=["--kueue-binary", "stowaway.py"])
    outside = bisect_with(workers={"main": ["../outside.py::test_one", "test_it.py::test_two"]})

    assert (found.returncode, found.stdout.split()[-1]) == (0, "test_it.py::test_one"), found.stdout + found.stderr
    assert (refused.returncode, "the run had --kueue-binary=stowaway.py" in refused.stderr) == (2, True)
    assert (outside.returncode, "are not all below" in outside.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()


def test_a_failing_run_with_no_fleet_leaves_no_folder(tmp_path):
    shutil.copy(CASES / "leaks" / "order_dependent.py", tmp_path / "test_it.py")

    assert run_pytest(tmp_path, *QUICKLY).exit_code == pytest.ExitCode.TESTS_FAILED
    assert not (tmp_path / "fleet-artifacts").exists()


@given(strategies.data(), strategies.integers(1, 60))
def test_the_search_gives_exactly_the_culprits_in_their_order(data, count):
    earlier = [f"test_{number}" for number in range(count)]
    culprits = data.draw(strategies.sets(strategies.sampled_from(earlier), min_size=1, max_size=4))

    assert smallest_cause(earlier, culprits.issubset) == [each for each in earlier if each in culprits]


def test_one_culprit_in_a_thousand_takes_few_runs():
    trials = []

    def breaks(tests):
        trials.append(tests)
        return "1023" in tests

    assert smallest_cause([str(number) for number in range(1024)], breaks) == ["1023"]
    assert len(trials) <= 22


def test_a_failure_that_the_order_does_not_bring_back_is_blamed_on_no_test():
    with pytest.raises(NotReproducedError, match="passes in the recorded order"):
        smallest_cause(["a", "b"], lambda tests: False)


def test_the_suspects_are_from_the_tests_own_worker_and_the_newest_run_that_has_any(tmp_path):
    write_order(new_record(tmp_path), ORDER)
    alone = Order(FORMAT_VERSION, "/", [], 0, {"main": ["b.py::victim"]}, {"b.py::victim": "call"})
    write_order(new_record(tmp_path), alone)

    assert find_suspects("victim", tmp_path).earlier == ["b.py::two", "b.py::same"]
    with pytest.raises(InputError, match=r"could be any of a.py::same, b.py::same"):
        find_suspects("same", tmp_path)
    with pytest.raises(InputError, match=r"no recorded run has later failing.*these did: .*b.py::victim"):
        find_suspects("later", tmp_path)
    with pytest.raises(InputError, match="point --from at that run's artifacts"):
        find_suspects("victim", tmp_path / "missing")


def test_only_the_newest_records_are_kept(tmp_path):
    for _ in range(25):
        write_order(newest := new_record(tmp_path), ORDER)

    assert (len(records_in(tmp_path)), records_in(tmp_path)[0]) == (20, newest)


def test_a_record_that_an_editor_saved_reads_the_same(tmp_path):
    path = tmp_path / "order.json"
    path.write_text(json.dumps(asdict(ORDER), indent=4), "utf-8-sig", newline="\r\n")

    assert read_order(path) == ORDER


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 1, "fol', "is cut short, or is not a record of a test order"),
        ("[" * 100_000, "is cut short, or is not a record of a test order"),
        ('{"version": 2}', "version: this release reads format 1, not 2; upgrade"),
        ('{"version": "1"}', "version: this release reads format 1, not '1'; write it as a number"),
        (json.dumps(asdict(ORDER) | {"workers": {"gw0": 3}}), "workers.gw0: should be a valid list, not 3; run the"),
    ],
    ids=["cut short", "too deep", "newer", "quoted version", "wrong type"],
)
def test_a_bad_record_is_refused_with_the_remedy(tmp_path, text, message):
    (tmp_path / "order.json").write_text(text)

    with pytest.raises(InputError, match=f"order.json: {message}"):
        read_order(tmp_path / "order.json")


@given(
    strategies.sampled_from(list(asdict(ORDER))), strategies.from_type(None | int | str | list[int] | dict[str, str])
)
def test_a_damaged_record_is_read_or_refused(tmp_path_factory, field, value):
    path = tmp_path_factory.getbasetemp() / "damaged-order.json"
    path.write_text(json.dumps(asdict(ORDER) | {field: value}))

    try:
        earlier = find_suspects("victim", path).earlier
    except InputError as error:
        earlier = str(error)
    assert earlier == ["b.py::two", "b.py::same"] or earlier.startswith(str(path))
