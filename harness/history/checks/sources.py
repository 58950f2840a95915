"""Finding a callable's syntax tree, and what the names in it stand for, without running any of it."""

import ast
import builtins
import inspect
import linecache
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType

UNKNOWN = object()

_Definition = ast.FunctionDef | ast.Lambda
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@dataclass(frozen=True)
class Source:
    function: FunctionType
    definition: _Definition
    bound: dict[str, object]
    """The parameters whose values are known."""

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Its own, without those of the functions that it defines."""
        body = self.definition.body
        return [node for each in (body if isinstance(body, list) else [body]) for node in own_nodes(each)]

    @cached_property
    def results(self) -> list[ast.expr]:
        """What it can return, other than None."""
        if isinstance(self.definition, ast.Lambda):
            return [self.definition.body]
        returned = [each.value for each in self.nodes if isinstance(each, ast.Return) and each.value]
        return [each for each in returned if not (isinstance(each, ast.Constant) and each.value is None)]

    def value_of(self, expression: ast.expr) -> object:
        """Of a name from outside the function, or an attribute of one. Else `UNKNOWN`."""
        if isinstance(expression, ast.Name):
            return self._variable(expression.id)
        if isinstance(expression, ast.Attribute) and (holder := self.value_of(expression.value)) is not UNKNOWN:
            found = inspect.getattr_static(holder, expression.attr, UNKNOWN)
            if isinstance(found, staticmethod | classmethod):
                return found.__get__(None, holder if isinstance(holder, type) else type(holder))
            is_of_its_class = found is getattr(type(holder), expression.attr, None)
            if isinstance(found, FunctionType) and is_of_its_class:
                return MethodType(found, holder)
            return UNKNOWN if inspect.isdatadescriptor(found) or isinstance(found, cached_property) else found
        return UNKNOWN

    def _variable(self, name: str) -> object:
        code = self.function.__code__
        if name in (*code.co_varnames, *code.co_cellvars):
            return self.bound.get(name, UNKNOWN)
        if name in code.co_freevars:
            with suppress(ValueError):  # It has no value yet.
                return (self.function.__closure__ or ())[code.co_freevars.index(name)].cell_contents
            return UNKNOWN
        return self.function.__globals__.get(name, vars(builtins).get(name, UNKNOWN))


class Sources:
    """Each file is parsed once. Only syntax is kept, so nothing of a test stays alive."""

    def __init__(self) -> None:
        self._files: dict[str, dict[int, list[_Definition]]] = {}

    def of(self, target: object) -> Source | None:
        """None if it is not Python code, or its source cannot be read."""
        function, arguments, named = unwrapped(target)
        if not isinstance(function, FunctionType) or not (definition := self._definition(function.__code__)):
            return None
        code = function.__code__
        parameters = code.co_varnames[: code.co_argcount]
        defaults = dict(zip(reversed(parameters), reversed(function.__defaults__ or ()), strict=False))
        return Source(function, definition, defaults | dict(zip(parameters, arguments, strict=False)) | named)

    def _definition(self, code: CodeType) -> _Definition | None:
        if code.co_filename not in self._files:
            self._files[code.co_filename] = _definitions_by_line(code.co_filename)
        candidates = self._files[code.co_filename].get(code.co_firstlineno, [])
        named = [each for each in candidates if getattr(each, "name", "<lambda>") == code.co_name]
        # Of several lambdas on one line, the innermost that holds all of the code.
        holding = [each for each in named if len(named) == 1 or _holds(each, code)]
        return holding[-1] if holding else None


def unwrapped(target: object) -> tuple[object, tuple[object, ...], dict[str, object]]:
    """The function behind partials, methods and callable objects, with the arguments that those give it."""
    if isinstance(target, partial):
        function, arguments, named = unwrapped(target.func)
        return function, (*arguments, *target.args), named | target.keywords
    if isinstance(target, MethodType):
        return target.__func__, (target.__self__,), {}
    if isinstance(call := inspect.getattr_static(type(target), "__call__", None), FunctionType):
        return call, (target,), {}
    return target, (), {}


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from own_nodes(child)


def _definitions_by_line(file: str) -> dict[int, list[_Definition]]:
    found: dict[int, list[_Definition]] = {}
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(node, _Definition):
                first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
                found.setdefault(first, []).append(node)
    return found


def _holds(definition: _Definition, code: CodeType) -> bool:
    body = definition.body if isinstance(definition, ast.Lambda) else definition
    starts = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    last = (body.end_lineno or 0, body.end_col_offset or 0)
    return all((body.lineno, body.col_offset) <= each <= last for each in starts)
