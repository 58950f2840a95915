"""Kinds from a user's package."""

import pytest

from harness import InputError
from harness.jobs.registry import known_kinds
from tests.inner import CASES, ROOT, run_pytest

PACKAGE = CASES / "kinds"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)


def test_an_own_kind_gets_the_suites_and_one_that_miscounts_fails_them(tmp_path):
    suite, chosen = ROOT / "suites/kinds/test_every_kind.py", "renderjob or (forgetfuljob and lands_whole)"
    options = ["--fleet-kind=acme:RenderJob", "--fleet-kind=acme:ForgetfulJob", "-o", f"pythonpath={PACKAGE}"]

    run = run_pytest(tmp_path, suite, *options, "-k", chosen)

    miscounted = run.cases.pop("test_lands_whole_on_the_one_worker_where_every_component_fits[forgetfuljob]")
    assert miscounted.outcome == "failure"
    assert "assert_admitted_whole" in miscounted.text
    assert {case.outcome for case in run.cases.values()} == {"passed"}, run.output


def test_an_installed_package_adds_a_kind_by_entry_point(tmp_path, monkeypatch, components):
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (tmp_path / "acme-1.dist-info/entry_points.txt").write_text("[multikueue_harness.kinds]\nrender = acme:RenderJob\n")
    monkeypatch.syspath_prepend(tmp_path)
    *_, kind = known_kinds([], "")

    [job] = components(kind.example("x").manifest).jobs

    assert (job["kind"], job["total"]) == ("RenderJob", {"cpu": "6500m", "nvidia.com/gpu": "3"})


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("acme:Missing", "--fleet-kind: cannot import 'acme:Missing'"),
        ("acme:dig", "is not a job kind"),
        ("acme:Unfinished", "define components, example, operator, states"),
        ("acme:Namesake", "another group has a kind named RayJob; override `name`"),
    ],
)
def test_a_kind_that_cannot_work_is_refused(reference, message):
    with pytest.raises(InputError, match=message):
        known_kinds([reference], "--fleet-kind")
