"""Shards, and the durations that balance them."""

import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.downloads.binaries import pins
from harness.paths import bundled_root
from harness.plugin.ci.shards import divide, read_durations, write_durations
from tests.inner import ROOT, run_pytest
from tests.processes import tool

DURATIONS = st.dictionaries(st.text(max_size=8), st.floats(0.01, 100), max_size=30)


@given(DURATIONS, st.sets(st.text(max_size=4), max_size=5), st.integers(1, 9), st.randoms())
def test_shards_hold_each_test_once_whatever_the_order(seconds, unknown, count, random):
    tests = list(seconds.keys() | unknown)

    shards = divide(tests, seconds, count)

    assert sorted(test for shard in shards for test in shard) == sorted(tests)
    assert divide(random.sample(tests, len(tests)), seconds, count) == shards


@given(DURATIONS, st.integers(1, 9))
def test_shards_differ_by_at_most_the_longest_test(seconds, count):
    loads = [sum(seconds[test] for test in shard) for shard in divide(seconds, seconds, count)]

    assert max(loads) - min(loads) <= max(seconds.values(), default=0) + 1e-6


def test_shuffled_shards_together_run_each_chosen_test_once(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "".join(f"def test_{name}(): pass\n" for name in ["slow", *"abcd", "unwanted"])
    )
    write_durations(
        tmp_path / "old.json", {f"test_it.py::test_{name}": 1 for name in "abc"} | {"test_it.py::test_slow": 9}
    )
    common = ["--fleet-durations=old.json", "--fleet-store-durations=new.json", "--fleet-shuffle", "-k", "not unwanted"]

    first = run_pytest(tmp_path, "--fleet-shard=1/2", *common)
    second = run_pytest(tmp_path, "--fleet-shard=2/2", "-n1", *common)

    assert (first.exit_code, second.exit_code) == (0, 0)
    assert list(first.cases) == ["test_slow"]
    assert sorted(second.cases) == [f"test_{name}" for name in "abcd"]
    assert len(read_durations(tmp_path / "new.json")) == 5


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--fleet-shard=2/2", "-n1"], pytest.ExitCode.OK, "shard: 2 of 2"),
        (["--fleet-shard=1/2", "-k", "typo"], pytest.ExitCode.NO_TESTS_COLLECTED, "1 deselected"),
        (["--fleet-shard=0/4"], pytest.ExitCode.USAGE_ERROR, "'0/4' is not a shard; write 2/4"),
    ],
)
def test_an_empty_shard_passes_and_a_mistake_does_not(tmp_path, arguments, code, message):
    (tmp_path / "test_it.py").write_text("def test_it(): pass\n")

    run = run_pytest(tmp_path, *arguments)

    assert (run.exit_code, message in run.output) == (code, True), run.output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_durations_are_read_as_an_editor_saves_them(tmp_path, encoding):
    (tmp_path / "d.json").write_bytes('{"version": 1,\r\n"seconds": {"é": 2}}\r\n'.encode(encoding))

    assert read_durations(tmp_path / "d.json") == {"é": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is cut short, or is not a file of durations"),
        ("[" * 10**6, "is cut short, or is not a file of durations"),
        ('{"a::b": 1}', "is not a file of durations"),
        ('{"version": 1, "seconds": []}', "seconds: should be a valid dictionary"),
        ('{"version": 1, "seconds": {"a": NaN}}', "seconds: a: nan is not a number of seconds"),
    ],
    ids=["empty", "deep", "unversioned", "list", "nan"],
)
def test_a_bad_file_of_durations_is_refused(tmp_path, text, message):
    (tmp_path / "d.json").write_text(text)

    with pytest.raises(InputError, match=f"d.json: {message}.*--fleet-store-durations"):
        read_durations(tmp_path / "d.json")


def test_the_bundled_durations_are_of_the_bundled_suites():
    tests = read_durations(bundled_root() / "suites" / "durations.json")

    assert sum((bundled_root() / test.partition("::")[0]).is_file() for test in tests) > 0.9 * len(tests)


def test_the_workflow_passes_actionlint_and_its_matrix_is_complete():
    path = ROOT / ".github" / "workflows" / "ci.yml"
    matrix = yaml.safe_load(path.read_text())["jobs"]["e2e"]["strategy"]["matrix"]

    subprocess.run([tool("actionlint"), path], check=True)

    assert matrix["shard"] == list(range(1, len(matrix["shard"]) + 1))
    assert f"SHARD=${{{{ matrix.shard }}}}/{len(matrix['shard'])}\n" in path.read_text()
    assert len({pins(version) for version in matrix["kubernetes"]}) == 3
