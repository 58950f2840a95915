"""The mechanical changes that can be made to a source file."""

import ast
import difflib
from dataclasses import dataclass, field

# What stands for the manager, and for a worker. One replaces the other where the function has a name for that.
_COUNTERPARTS = (("self.client", "worker.client"), ("self.workload", "remote"), ("self.job", "job"))


@dataclass(frozen=True)
class Mutant:
    name: str
    """FILE:LINE:COLUMN:CHANGE"""
    path: str
    function: str
    """The top-level function or the method. Empty for what runs on import."""
    lines: range
    """A test that runs none of these cannot notice it."""
    before: str = field(repr=False)
    after: str = field(repr=False)

    def diff(self):
        sides = self.before.splitlines(), self.after.splitlines()
        return "\n".join(difflib.unified_diff(*sides, f"a/{self.path}", f"b/{self.path}", n=2, lineterm=""))


def mutants_of(path, source):
    """Every mutant of the file, in the order of its source."""
    starts, encoded = [0], source.encode()
    for line in encoded.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    tree, made = ast.parse(source), {}
    attributes = {ast.unparse(each) for each in ast.walk(tree) if isinstance(each, ast.Attribute)}
    pairs = [pair for pair in _COUNTERPARTS if pair[0] in attributes]
    for node, parent, statement, function in _walk(tree, None, None, None):
        start, end = starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset
        for change, text in _changes(node, parent, function, encoded[start:end].decode(), pairs):
            after = encoded[:start].decode() + text + encoded[end:].decode()
            name = f"{path.rpartition('/')[2]}:{node.lineno}:{node.col_offset}:{change}"
            lines = range(statement.lineno, node.end_lineno + 1)
            made[start, change] = Mutant(name, path, function.name if function else "", lines, source, after)
    return [made[key] for key in sorted(made)]


def _walk(node, parent, statement, function):
    statement = node if isinstance(node, ast.stmt) else statement
    function = function or (node if isinstance(node, ast.FunctionDef) else None)
    if isinstance(node, ast.stmt | ast.expr):
        yield node, parent, statement, function
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or isinstance(node, ast.JoinedStr):
        return
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in ("annotation", "returns", "decorator_list"):
                yield from _walk(child, node, statement, function)


def _changes(node, parent, function, text, pairs):
    if _is_condition(node, parent):
        yield "negate", f"(not ({text}))"
    if function and _has_an_effect(node, function):
        yield "drop", "pass"
    if isinstance(node, ast.JoinedStr):
        yield "constant", '"mutant"'
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield "constant", repr(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float | str):
        yield "constant", '"mutant"' if isinstance(node.value, str) else repr(node.value + 1)
    if function and isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        for other in _counterparts(text, node, function, pairs):
            yield "cluster", other


def _is_condition(node, parent):
    """What a branch or a filter asks, each part of that, and a comparison or a `not` wherever it stands."""
    if isinstance(node, ast.BoolOp) or not isinstance(node, ast.expr):
        return False
    if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not):
        return False
    if isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)):
        return True
    if isinstance(parent, ast.BoolOp):
        # The last part of `found or default` is a value.
        return not (node is parent.values[-1] and isinstance(node, ast.Constant | ast.Dict | ast.List))
    return node is getattr(parent, "test", None) or node in getattr(parent, "ifs", ())


def _has_an_effect(node, function):
    """A call made for its effect, or a write into an object. With a name left unset, a mutant would merely crash."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call | ast.Yield)
    if isinstance(node, ast.Assign) and function.name != "__init__":
        return all(isinstance(each, ast.Subscript | ast.Attribute) for each in node.targets)
    return isinstance(node, ast.AugAssign)


def _counterparts(text, node, function, pairs):
    earlier = [each for each in ast.walk(function) if getattr(each, "lineno", node.lineno) < node.lineno]
    known = {each.arg for each in earlier if isinstance(each, ast.arg)}
    known |= {each.id for each in earlier if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    for managers, workers in pairs:
        if text == managers and workers.partition(".")[0] in known:
            yield workers
        elif text == workers:
            yield managers
