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
    not_tests = (("cases",), ("bench",), ("mutants",), ("reference_pages",))
    mirrored = [each for each in packages if each.parts[:1] not in not_tests and each.name != "conformance"]

    assert [each for each in mirrored if not (ROOT / "harness" / each / "__init__.py").exists()] == []
    assert len(mirrored) > 15


def test_the_design_names_every_module_and_no_other():
    guide = (ROOT / "docs" / "design.md").read_text().partition("## Inside each folder")[2].partition("\n## ")[0]
    _, *parts = re.split(r"^\*\*`(\w+)/`\*\*", guide, flags=re.MULTILINE)
    named = {
        folder: set(re.findall(r"`([a-z_]+)`", text)) for folder, text in zip(parts[::2], parts[1::2], strict=True)
    }
    unnamed, unknown = [], []
    for package in (each.parent for each in (ROOT / "harness").glob("*/__init__.py")):
        modules = [each for each in package.rglob("*.py") if each.parent.name != "kinds"]
        stems, source = {each.stem for each in modules}, "".join(each.read_text() for each in modules)
        unnamed += [f"{package.name}/{each}" for each in stems - named[package.name] - {"__init__"}]
        # The other words in code font are names of the API, which the folder's code has.
        unknown += [f"{package.name}/{each}" for each in named[package.name] - stems if each not in source]

    assert (unnamed, unknown) == ([], [])
