"""Pages of bundles that no run here has made."""

import shutil

import pytest

from harness.bundles.page.logs import log_lines
from harness.bundles.page.presenting import present
from harness.bundles.page.rows import differences
from harness.bundles.page.verdict import passages
from tests.inner import CASES
from tests.records import bundle_of, change, mkharness


def test_a_bundle_of_the_first_release_is_drawn(tab, tmp_path):
    shutil.copytree(CASES / "released" / "bundle", tmp_path / "download" / "bundle")

    assert mkharness(tmp_path, "page", "download") == (0, "download/index.html\n")

    tab.page.goto((tmp_path / "download" / "index.html").as_uri())
    tab.do("click", "a")
    assert tab.texts("header .verdict") == ["AssertionError: assert 'yes' == 'no'"]
    assert any("created ConfigMap default/question" in each for each in tab.rows())
    assert tab.texts("a.label") == ["ConfigMap question"]


def test_a_long_run_has_only_the_rows_on_the_screen_and_all_are_searched(tab, tmp_path):
    present(bundle_of(tmp_path, [change(n / 100, n, f"object-{n % 50}", number=f"n{n}.") for n in range(5000)]))

    tab.open(tmp_path / "timeline.html")

    assert tab.texts("#count") == ["5,001 of 5,001 events"]
    assert 10 < len(tab.texts(".row")) < 50
    tab.do("fill", "[name=q]", "n77.")
    assert [each.split()[-1] for each in tab.rows()[:-1]] == ['data.number="n77."', 'data.number="n127."']


@pytest.mark.parametrize("events", [[], [change(1, 1, cluster="elsewhere")]], ids=["no event", "a strange cluster"])
def test_a_run_that_ended_before_it_began_has_a_page(tab, tmp_path, events):
    present(bundle_of(tmp_path, events))

    tab.open(tmp_path / "timeline.html")

    assert tab.rows()[-1].endswith("it failed")


def test_a_folder_with_no_failure_is_refused(tmp_path):
    code, output = mkharness(tmp_path, "page", ".")

    assert (code, "holds no bundle.json of a failure" in output) == (2, True)


def test_a_log_line_is_dated_by_itself_or_else_by_its_arrival(tmp_path):
    bundle, zero = bundle_of(tmp_path, []), 946684800
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "a@manager.log").write_bytes(
        b'plain\n{"level":"error","ts":"2000-01-01T01:00:01.500+01:00","msg":"no","job":"x"}\n'
        b"not UTF-8: \xff\n{broken\n"
    )
    (tmp_path / "logs" / "a@manager.times").write_text(f"2 {zero + 2}.000\n4 {zero + 3}.000\n5 {zero}")

    assert [(each.time, each.text) for each in log_lines(bundle)] == [
        (2, "plain"),
        (1.5, 'ERROR no\njob="x"'),
        (3, "not UTF-8: \ufffd"),
        (3, "{broken"),
    ]


def test_a_structured_line_has_its_news_first(tmp_path):
    bundle = bundle_of(tmp_path, [])
    (tmp_path / "logs").mkdir()
    line = '{"level":"Level(-2)","logger":"job","msg":"waiting","name":"a","status":"held","error":"no"}'
    (tmp_path / "logs" / "a@manager.log").write_text(line)

    assert [each.text for each in log_lines(bundle)] == ['job: waiting\nerror="no" status="held" name="a"']


def test_further_findings_are_folded_away(tmp_path):
    message = "promise a is broken: one\n  proof\ninvariant b is broken: two\n  more\nWhy Job x is where it is:\n  so"

    told = passages(bundle_of(tmp_path, [], message), [])

    assert [(each.heading[:9], each.lines[0].text) for each in told] == [
        ("promise a", "  proof"),
        ("Why Job x", "  so"),
        ("invariant", "  more"),
    ]


def test_a_diff_names_conditions_by_type_and_leaves_out_noise():
    old = {"resourceVersion": "1", "conditions": [{"type": "A", "status": "False"}]}
    new = {"resourceVersion": "2", "conditions": [{"type": "B"}, {"type": "A", "status": "True"}]}

    assert list(differences(old, new)) == [
        ("conditions[A].status", '"False"', '"True"'),
        ("conditions[B].type", None, '"B"'),
    ]
