"""What a check's source says of it: whether it gives a verdict, can fail, or drops one."""

import ast
import inspect
from collections.abc import Iterator
from functools import cached_property
from types import FunctionType

from harness.history.checks.sources import UNKNOWN, Source, Sources, own_nodes, unwrapped

_DEEPEST = 6
# Calls that only answer. Where the callee cannot be known before the check runs, it goes by its name.
_ANSWERS = (
    *("find", "list", "on", "workload_on", "is_running_on", "reserved", "dig", "condition", "is_true"),
    *("changes", "requests", "deliveries", "notes", "events"),
    *("all", "any", "bool", "len", "isinstance", "hasattr", "sum", "sorted", "map", "filter", "zip"),
    *("startswith", "endswith", "is_set", "is_alive", "done", "exists", "issubset", "issuperset", "isdisjoint"),
    *("match", "search", "fullmatch", "count", "items", "keys", "values"),
)
# Calls that do something, and never say "not yet".
_HARMLESS = (
    *("print", "append", "add", "extend", "set", "dict", "tuple", "str", "int", "repr", "range", "enumerate"),
    *("debug", "info", "warning", "error", "sleep", "format", "join", "min", "max", "suppress"),
)
_CATCH_ALL = ("AssertionError", "Exception", "BaseException")
_CHOICES = (ast.If, ast.IfExp, ast.BoolOp, ast.Assert, ast.Match, ast.Raise)


class Reading:
    """It errs toward trust: a call that cannot be followed may assert."""

    def __init__(self, source: Source, sources: Sources, depth: int = 0) -> None:
        self.source = source
        self._sources = sources
        self._depth = depth
        self._callees: dict[ast.Call, Reading | None] = {}

    @cached_property
    def only_asserts(self) -> bool:
        """Whether it returns nothing, so that None means a pass. From any other, None means "not found"."""
        return all(map(self._gives_nothing, self.source.results))

    @cached_property
    def can_fail(self) -> bool:
        """Whether it can say "not yet" by raising."""
        swallowed = {node for each in self.source.nodes for node in _swallowed_by(each)}
        return any(self._can_fail_at(node) for node in self.source.nodes if node not in swallowed)

    @cached_property
    def chooses(self) -> bool:
        """Whether it has a condition of its own, so that what it returns is what it found and not its verdict."""
        return any(
            isinstance(node, _CHOICES) or (isinstance(node, ast.comprehension) and node.ifs)
            for node in self.source.nodes
        )

    @cached_property
    def _asserts(self) -> bool:
        return any(isinstance(each, ast.Assert | ast.Raise) for each in self.source.nodes)

    def flaw(self) -> str | None:
        """Why it cannot be trusted to fail, with the remedy."""
        if dropped := next(self._dropped(), None):
            return f"`{ast.unparse(dropped):.120}` is worked out, and then dropped; return it, or assert it"
        for node in self.source.nodes:
            if isinstance(node, ast.Assert) and _is_true_as_written(node.test):
                return f"`{ast.unparse(node):.120}` can never fail; assert the condition by itself"
        if self.only_asserts and not self.can_fail:
            return "it neither returns a verdict nor lets an assertion fail, so it always passes; return or assert one"
        results = self.source.results
        if error := next((each for each in results if self._makes(each, BaseException)), None):
            return f"`{ast.unparse(error):.120}` is returned, and so is true; raise it"
        if results and all(map(self._is_always_true, results)) and not self._may_return_nothing():
            buries = any(
                isinstance(each, ast.Compare | ast.UnaryOp) for result in results for each in _parts_of(result)
            )
            if buries or not self.can_fail:
                return f"`{ast.unparse(results[0]):.120}` is always true; return the condition by itself"
        return next(filter(None, (each.flaw() for each in self._delegates())), None)

    def _delegates(self) -> Iterator["Reading"]:
        """The function that does all of its work, as in `lambda: is_ready(worker)`."""
        if len(self.source.results) == 1 and not self.chooses and (callee := self._callee(self.source.results[0])):
            yield callee

    def _dropped(self) -> Iterator[ast.expr]:
        gives_verdict = not self.only_asserts and not all(map(_is_true_as_written, self.source.results))
        for node in self.source.nodes:
            if isinstance(node, ast.Expr) or (isinstance(node, ast.Assign) and self._is_unused(node)):
                if isinstance(node.value, ast.Compare) or (not gives_verdict and self._is_verdict(node.value)):
                    yield node.value
                elif (helper := self._callee(node.value)) and helper.only_asserts:
                    yield from helper._dropped()
            elif isinstance(node, ast.If) and self._depth == 0 and self.only_asserts and self._decides_nothing(node):
                yield node.test

    def _decides_nothing(self, choice: ast.If) -> bool:
        """As with `if not ready: return` at a check's end."""
        branches = [*choice.body, *choice.orelse]
        is_idle = all(
            isinstance(each, ast.Pass | ast.Return) or ast.unparse(each).startswith("print(") for each in branches
        )
        later = [each for each in self.source.nodes if getattr(each, "lineno", 0) >= branches[0].lineno]
        return is_idle and not self._asserts and not any(map(self._can_fail_at, later))

    def _is_always_true(self, value: ast.expr) -> bool:
        return _is_true_as_written(value) or self._makes(value, object)

    def _makes(self, value: ast.expr, sort: type) -> bool:
        """Whether it makes an instance of `sort` that has no way to be false."""
        made = self._function(value)
        can_be_false = hasattr(made, "__bool__") or hasattr(made, "__len__")
        return isinstance(made, type) and issubclass(made, sort) and not can_be_false

    def _is_unused(self, assignment: ast.Assign) -> bool:
        target, everything = assignment.targets[0], list(ast.walk(self.source.definition))
        used = {each.id for each in everything if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
        shared = {name for each in everything if isinstance(each, ast.Nonlocal | ast.Global) for name in each.names}
        return isinstance(target, ast.Name) and target.id not in used | shared

    def _is_verdict(self, value: ast.expr) -> bool:
        """Whether all that it does is to give an answer."""
        if isinstance(value, ast.BoolOp):
            return self._is_verdict(value.values[-1])
        if isinstance(value, ast.ListComp | ast.SetComp):
            return self._is_verdict(value.elt)
        if isinstance(value, ast.Tuple):
            return any(map(self._is_verdict, value.elts))
        if isinstance(value, ast.Attribute):
            return not self._can_fail_at(value)
        if not isinstance(value, ast.Call):
            return isinstance(value, ast.Compare | ast.UnaryOp | ast.GeneratorExp | ast.Subscript | ast.Name)
        if callee := self._callee(value):
            results = callee.source.results
            is_predicate = any(isinstance(each, ast.Compare | ast.UnaryOp) for each in results)
            if not callee._asserts:
                is_predicate |= any(
                    callee._is_verdict(each) for each in results if isinstance(each, ast.Call | ast.BoolOp)
                )
            return not callee.only_asserts and (is_predicate or not callee.can_fail)
        return self._name_of(value) in _ANSWERS or self._is_lazy(value) or _is_dict_get(value)

    def _gives_nothing(self, result: ast.expr) -> bool:
        if callee := self._callee(result):
            return callee.only_asserts
        function = self._function(result)
        return isinstance(function, FunctionType) and function.__annotations__.get("return", UNKNOWN) is None

    def _can_fail_at(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute):
            return node.attr == "workload"
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.Raise | ast.Assert)
        if callee := self._callee(node):
            return callee.can_fail
        is_result = node in self.source.results and self._makes(node, object)
        return self._name_of(node) not in (*_ANSWERS, *_HARMLESS) and not _is_dict_get(node) and not is_result

    def _may_return_nothing(self) -> bool:
        definition = self.source.definition
        returns = [each for each in self.source.nodes if isinstance(each, ast.Return)]
        ends_on_return = isinstance(definition, ast.Lambda) or _always_returns(definition.body)
        return not ends_on_return or len(returns) > len(self.source.results)

    def _is_lazy(self, call: ast.Call) -> bool:
        function = self._function(call)
        return inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)

    def _name_of(self, call: ast.Call) -> str:
        written = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        return str(getattr(self._function(call), "__name__", written))

    def _function(self, value: ast.expr) -> object:
        return unwrapped(self.source.value_of(value.func))[0] if isinstance(value, ast.Call) else UNKNOWN

    def _callee(self, value: ast.expr) -> "Reading | None":
        """The user's own function that this calls. The harness's go by their names."""
        if not isinstance(value, ast.Call) or self._depth >= _DEEPEST:
            return None
        if value not in self._callees:
            is_users = not is_harness_code(self._function(value)) and not self._is_lazy(value)
            source = self._sources.of(self.source.value_of(value.func)) if is_users else None
            self._callees[value] = Reading(source, self._sources, self._depth + 1) if source else None
        return self._callees[value]


def is_harness_code(function: object) -> bool:
    return isinstance(function, FunctionType) and str(function.__module__).startswith("harness.")


def _is_true_as_written(value: ast.expr) -> bool:
    if isinstance(value, ast.BoolOp):
        return (any if isinstance(value.op, ast.Or) else all)(map(_is_true_as_written, value.values))
    if isinstance(value, ast.IfExp):
        return _is_true_as_written(value.body) and _is_true_as_written(value.orelse)
    if isinstance(value, ast.Tuple | ast.List | ast.Set | ast.JoinedStr):
        return any(not isinstance(each, ast.Starred | ast.FormattedValue) for each in _parts_of(value))
    if isinstance(value, ast.Dict):
        return any(value.keys)
    return isinstance(value, ast.Lambda | ast.GeneratorExp) or bool(isinstance(value, ast.Constant) and value.value)


def _always_returns(statements: list[ast.stmt]) -> bool:
    last = statements[-1] if statements else None
    return isinstance(last, ast.Return) or (
        isinstance(last, ast.If) and all(map(_always_returns, (last.body, last.orelse)))
    )


def _parts_of(value: ast.expr) -> list[ast.expr]:
    if isinstance(value, ast.Call):
        return [*value.args, *(each.value for each in value.keywords)]
    parts: list[ast.expr] = getattr(value, "elts", None) or getattr(value, "values", [])
    return parts


def _is_dict_get(call: ast.Call) -> bool:
    """A cluster's `get` takes a kind and a name."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr != "get":
        return False
    has_one_key = len(call.args) == 1 and not call.keywords and not isinstance(call.args[0], ast.Starred)
    has_a_default = len(call.args) == 2 and ast.unparse(call.args[1]) in ("''", "None", "False", "0", "[]", "{}")
    return has_one_key or has_a_default


def _swallowed_by(node: ast.AST) -> Iterator[ast.AST]:
    """What runs where a failed assertion is caught, and not raised again."""
    if isinstance(node, ast.Try):
        catchers = [each for each in node.handlers if each.type is None or _names_a_catch_all(each.type)]
        is_swallowed = any(not any(isinstance(n, ast.Raise) for n in ast.walk(each)) for each in catchers)
    else:
        entered = [each.context_expr for each in node.items] if isinstance(node, ast.With) else []
        is_swallowed = any("suppress(" in ast.unparse(each) and _names_a_catch_all(each) for each in entered)
    for statement in getattr(node, "body", []) if is_swallowed else []:
        yield from own_nodes(statement)


def _names_a_catch_all(value: ast.expr) -> bool:
    return any(isinstance(each, ast.Name) and each.id in _CATCH_ALL for each in ast.walk(value))
