"""Plans and bundles that are damaged, foreign, newer, or saved by chosen."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import InputError
from harness.bundles.page.presenting import present
from harness.bundles.stored_options import harmless
from harness.explore.replay.attempts import read_source
from tests.records import bundle_of, change, mkharness, request

PLAN = {"test": "t.py::t", "faults": [{"action": "hold", "verb": "create", "quiet": 0.2, "times": 1}]}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 5) | st.text("a*-", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["action", "name"]), inner),
    max_leaves=4,
)
reuses_folder = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def folder(tmp_path):
    return bundle_of(tmp_path / "bundle", [request(1, "update", revision=5), change(1.1, 5, a="b")]).folder


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("bundle.json", lambda text: text[:100], "bundle.json: is cut short"),
        ("bundle.json", lambda _: '{"name": "a web app"}', "is not a bundle of multikueue-harness"),
        ("bundle.json", lambda _: "[" * 100_000, "nested too deeply"),
        ("bundle.json", lambda text: text.replace('"version": 1', '"version": 2'), "reads format 1, not 2; upgrade"),
        ("bundle.json", lambda text: text.replace("test_x.py", "-pevil"), "bundle.json: test: "),
        ("history.jsonl", lambda text: text[:-20], "history.jsonl: is cut short: it has 1 of 2 events"),
        ("history.jsonl", lambda text: f"{{}}\n{text}", "history.jsonl: line 1: is damaged"),
    ],
)
def test_a_spoilt_bundle_is_refused_with_the_remedy(folder, name, spoil, message):
    (folder / name).write_text(spoil((folder / name).read_text()))

    with pytest.raises(InputError, match=re.escape(message)):
        read_source(folder)


def test_a_download_with_no_bundle_or_with_several_says_so(tmp_path):
    with pytest.raises(InputError, match=r"holds no bundle\.json"):
        read_source(tmp_path)
    for name in ("first", "second"):
        bundle_of(tmp_path / name, [])
    with pytest.raises(InputError, match=r"(?s)several bundles.*first.*second"):
        read_source(tmp_path)


def test_the_command_refuses_bad_input_with_exit_code_2_and_no_traceback(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps({**PLAN, "faults": [{"action": "hold", "clinet": "x"}]}))
    (tmp_path / "test_plain.py").write_text("def test_plain(): pass")

    assert mkharness(tmp_path, "replay", "plan.json") == (
        2,
        "mkharness: plan.json: faults[0].clinet: is not a known field; did you mean `client`?\n",
    )
    code, output = mkharness(tmp_path, "hunt", "test_plain.py")
    assert code == 2
    assert "names no test that uses the `fleet` fixture" in output


def test_files_saved_on_windows_read_the_same(folder, tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(PLAN, indent=1))
    before = [read_source(each) for each in (folder, tmp_path)]

    for path in [*folder.iterdir(), tmp_path / "plan.json"]:
        path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")

    assert [read_source(each) for each in (folder, tmp_path)] == before


def test_a_downloaded_record_cannot_name_a_program_or_a_plugin():
    options = [
        "--fleet-timeout=5",
        "--kueue-binary=./x",
        "-pevil",
        "--fleet-topology=a/b.yaml",
        "--fleet-topology=bare",
    ]

    assert harmless(options) == ["--fleet-timeout=5", "--fleet-topology=bare"]


@reuses_folder
@given(field=st.sampled_from(["faults", "test", "version", "format", "options", "failure", "seed"]), value=JSON)
def test_any_plan_is_read_or_refused(tmp_path, field, value):
    (tmp_path / "plan.json").write_text(json.dumps({**PLAN, field: value}))

    with suppress(InputError):
        assert isinstance(read_source(tmp_path).trial.test, str)


@reuses_folder
@given(cut=st.integers(0, 300))
def test_the_history_of_a_killed_process_is_read_wherever_it_ends(tmp_path, cut):
    bundle = bundle_of(tmp_path / "bundle", [request(1, "update", revision=5), change(1.1, 5, a="b")])
    bundle.manifest.events = None
    kept = (bundle.folder / "history.jsonl").read_bytes()[:cut]
    (bundle.folder / "history.jsonl").write_bytes(kept)

    present(bundle)

    assert len(bundle.events) == kept.count(b"\n")
