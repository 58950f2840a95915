"""What docs/upstream.md says of the suites."""

import re

from tests.inner import ROOT, run_pytest

PAGE = (ROOT / "docs" / "upstream.md").read_text()
ROWS = re.findall(r"^\| ([\w/]+:\d+) \| .+ \| (.+) \|$", PAGE, re.MULTILINE)
TESTS = {spec: re.findall(r"`([^`]+::[^`]+)`", cell) for spec, cell in ROWS}


def test_the_counts_are_those_of_the_tables():
    [counts] = re.findall(r"has (\d+) MultiKueue specs\. .* a test for (\d+) of them, and leave (\d+)\.", PAGE)
    covered = sum(map(bool, TESTS.values()))

    assert [*map(int, counts)] == [len(ROWS), covered, len(TESTS) - covered]


def test_each_listed_test_exists(tmp_path):
    listed = {each for tests in TESTS.values() for each in tests}
    files = {ROOT / "suites" / each.partition("::")[0] for each in listed}

    run = run_pytest(tmp_path, "--collect-only", "-q", f"--rootdir={ROOT / 'suites'}", *sorted(files))

    assert run.exit_code == 0, run.output
    assert listed - {*run.output.splitlines()} == set()
