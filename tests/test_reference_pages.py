"""The docstrings of the public API, and the two pages that `make docs` writes."""

import pydoc
import re
import textwrap
import tomllib

import pytest

import harness
from tests.inner import ROOT
from tests.reference_pages.api_page import api_page
from tests.reference_pages.groups import GROUPS
from tests.reference_pages.markdown import anchor_of
from tests.reference_pages.options_page import VARIABLES
from tests.reference_pages.pages import PAGES, text_of
from tests.reference_pages.public import FOR_THE_HARNESS, docstrings, exported, public_names
from tests.reference_pages.source import read_package

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_AN_EXAMPLE = """
    Fleet Fleet.submit Fleet.eventually Fleet.consistently Fleet.stall Fleet.link Fleet.inject Fleet.expect_problem
    Job Job.wait_dispatched Job.wait_running Job.wait_finished Job.wait_withdrawn Cluster Cluster.wait open_fleet
    Fault State ActiveFault Controller History Timeline Reconciler Webhook jobs.JobKind jobs.rayjob jobs.trainjob
"""


def undocumented(names):
    return sorted(name for name, text in docstrings(names).items() if not text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_is_up_to_date(page):
    assert page.read_text("utf-8") == text_of(page), f"docs/{page.name} differs from the source; run `make docs`"


def test_everything_public_has_a_docstring():
    assert undocumented(public_names()) == []


def test_a_missing_docstring_is_noticed(tmp_path):
    (tmp_path / "sample").mkdir()
    source = '''
        from dataclasses import dataclass
        from enum import Enum

        __all__ = ["Child", "Colour", "Point", "function"]

        def function(): ...

        @dataclass
        class Point:
            x: int
            y: int
            """Documented."""

        class Colour(Enum):
            RED = 1

        class Base:
            """Not its child's docstring."""
            limit = 1
            def inherited(self): ...
            def overridden(self):
                """Not its override's docstring."""

        class Child(Base):
            def __init__(self):
                self.first, *self.rest = 1, 2
                self.left, self.right = 1, 2
                """Documented."""
                self.plain = self._private = 1
            def overridden(self): ...
            @property
            def size(self): ...
    '''
    (tmp_path / "sample" / "__init__.py").write_text(textwrap.dedent(source))

    found = undocumented(exported(read_package(tmp_path / "sample")))

    members = [f"Child.{name}" for name in ("first", "inherited", "limit", "overridden", "plain", "rest", "size")]
    assert found == ["Child", *members, "Colour", "Colour.RED", "Point", "Point.x", "function"]


def test_every_export_and_marker_counts_as_public(pytestconfig):
    markers = [each.partition("(")[0] for each in pytestconfig.getini("markers") if each.startswith("fleet")]
    builders = [f"jobs.{name}" for name in harness.jobs.__all__]

    assert markers
    assert {*harness.__all__, *builders, *(f"Marker {name}" for name in markers)} <= public_names().keys()


def test_a_name_in_no_group_stops_the_generator():
    groups = {title: [name for name in group if name != "Watch"] for title, group in GROUPS.items()}

    with pytest.raises(LookupError, match="Watch: in no group"):
        list(api_page(groups))


def test_the_main_names_have_examples_and_every_example_compiles():
    texts = {**docstrings(public_names()), "harness": harness.__doc__}
    examples = {name: EXAMPLE.findall(text) for name, text in texts.items()}

    assert [name for name in WITH_AN_EXAMPLE.split() if not examples[name]] == []
    for name, found in examples.items():
        assert len(found) == texts[name].count("```python")
        for example in found:
            compile(example, name, "exec")


def test_help_on_the_package_describes_every_export():
    shown = pydoc.render_doc(harness, renderer=pydoc.plaintext)

    assert [name for name in harness.__all__ if f"`{name}`" not in harness.__doc__] == []
    assert "class Fleet(" in shown
    assert "open_fleet(topology" in shown


def test_the_api_page_has_no_anchor_twice_and_no_member_that_is_for_the_harness():
    page = "\n".join(api_page())
    anchors = [anchor_of(each) for each in re.findall(r"^#+ (.*)", page, re.MULTILINE)]

    assert sorted(anchors) == sorted(set(anchors))
    assert docstrings(public_names())["History.wait_for_news"].startswith(FOR_THE_HARNESS)
    assert "wait_for_news" not in page


def test_the_options_page_has_the_default_kubernetes_and_every_variable():
    pinned = tomllib.loads((ROOT / "clusters" / "binaries.toml").read_text())["default"]
    source = "".join(path.read_text() for path in (ROOT / "harness").rglob("*.py"))

    assert f"| `fleet_kubernetes` | {pinned} |" in text_of(ROOT / "docs" / "options.md")
    assert set(re.findall(r"MKHARNESS_\w+", source)) <= VARIABLES.keys()
