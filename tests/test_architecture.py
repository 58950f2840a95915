"""What docs/design.md says of the tree. `make lint` checks the layers."""

import ast
import graphlib
import re

import grimp

from tests.inner import ROOT

SOURCES = sorted((ROOT / "harness").rglob("*.py"))


def test_no_modules_import_each_other_in_a_circle():
    """The linter's contract compares siblings, and so misses a package and its own module."""
    graph = grimp.build_graph("harness", cache_dir=None)
    imports = {each: graph.find_modules_directly_imported_by(each) for each in graph.modules}

    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(SOURCES)


def test_nothing_outside_systems_asks_whether_the_system_is_kueue():
    asking = re.compile(r"has_kueue|kueue_version|kueue_binary|kueue_image|Kueue|Reference")
    found = {
        (path.relative_to(ROOT / "harness").as_posix(), name)
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
        if "systems" not in path.relative_to(ROOT).parts and asking.fullmatch(name := ast.unparse(node).split(".")[-1])
    }

    # The fixture `fleet_has_kueue` passes on a test's own question.
    assert found == {("plugin/fixtures.py", "has_kueue")}


def test_the_tests_mirror_the_tree():
    packages = {each.parent.relative_to(ROOT / "tests") for each in (ROOT / "tests").rglob("__init__.py")}
    mirrored = [each for each in packages if each.parts[:1] not in (("cases",), ("bench",), ("mutants",))]

    assert [each for each in mirrored if not (ROOT / "harness" / each / "__init__.py").exists()] == []
    assert len(mirrored) > 15
