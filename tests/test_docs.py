"""The manual's examples. A block whose first line is `# a/file.name` is that file."""

import re
import subprocess
import sys

import pytest

from tests.inner import ROOT, environment, run_pytest
from tests.reference_pages.markdown import anchor_of

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
FILE = re.compile(r"^```\w+\n# ([\w/.-]+\.(?:py|yaml))\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_examples_pass(tmp_path):
    files = [each for page in PAGES for each in FILE.findall(page.read_text())]
    for name, text in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    tests = {name for _, text in files for name in re.findall(r"^def (test_\w+)", text, re.MULTILINE)}
    own_kind = f"{ROOT}/suites/kinds/test_every_kind.py::test_status_is_mirrored[renderjob]"

    run = run_pytest(tmp_path, "-o", f"pythonpath={tmp_path}", "--fleet-kind=render:RenderJob", ".", own_kind)

    assert run.exit_code == 0, run.output
    assert len(tests) >= 8
    assert {name for name, case in run.cases.items() if case.outcome == "passed"} == {*tests, own_kind.split("::")[1]}


def test_the_script_runs(tmp_path):
    [(_, script)] = FILE.findall((ROOT / "docs" / "scripts.md").read_text())

    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment(), text=True)

    assert output == "running on worker1\nSUCCEEDED\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [anchor_of(each) for each in headings]
