"""Reading docstrings from the source, since Python keeps none for attributes."""

import ast
from itertools import zip_longest
from pathlib import Path

import griffe


class _UnpackedAttributes(griffe.Extension):
    """griffe passes over `self.a, self.b = ...`. Each of them gets the docstring below that line."""

    def on_class_members(self, *, node, cls, **_):
        body = next((each.body for each in node.body if getattr(each, "name", "") == "__init__"), [])
        for statement, following in zip_longest(body, body[1:]):
            text = ast.get_docstring(ast.Module([following], []))
            for name in _unpacked_names(statement):
                docstring = griffe.Docstring(text) if text else None
                cls.set_member(name, griffe.Attribute(name, lineno=statement.lineno, docstring=docstring))


def _unpacked_names(statement: ast.stmt) -> list[str]:
    if not isinstance(statement, ast.Assign) or not isinstance(statement.targets[0], ast.Tuple):
        return []
    targets = [each.value if isinstance(each, ast.Starred) else each for each in statement.targets[0].elts]
    return [each.attr for each in targets if isinstance(each, ast.Attribute)]


def read_package(folder: Path) -> griffe.Module:
    """It imports nothing, so a docstring that Python or a library would make up is never seen."""
    extensions = griffe.load_extensions(_UnpackedAttributes)
    return griffe.load(folder.name, search_paths=[folder.parent], extensions=extensions, allow_inspection=False)
