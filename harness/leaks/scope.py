"""Which modules count as the user's code."""

import dis
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

HARNESS = "harness"
_NEVER = (HARNESS, "builtins", "__main__", "pytest", "_pytest", "pluggy", "kubernetes")
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
_CODE = (type, FunctionType, ModuleType)

Namespace = dict[str, Any]
"""A module's globals."""


def package_of(module: str) -> str:
    return module.partition(".")[0]


def home_of(obj: object) -> str:
    """The name of the module that a function or class, or else the object's class, was defined in."""
    kind = type(obj)
    if issubclass(kind, ModuleType):
        return str(namespace_of(obj).get("__name__"))
    if kind is FunctionType:
        return str(obj.__module__)
    # Not getattr, which would run a metaclass's code.
    return str(type.__getattribute__(obj if issubclass(kind, type) else kind, "__module__"))


def namespace_of(module: object) -> Namespace:
    """Not `vars`, which would wake a module that loads lazily."""
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


class LoadedModules:
    """Sorts `sys.modules` once for the whole run, so that a test does not pay for the libraries in it."""

    def __init__(self) -> None:
        self._sorted: Mapping[str, object] = {}
        self._local: dict[str, None] = {}

    def local(self) -> Iterable[str]:
        if (loaded := sys.modules.copy()) != self._sorted:
            fresh = [name for name, module in loaded.items() if self._sorted.get(name) is not module]
            self._local = self._local | dict.fromkeys(name for name in fresh if _is_local(namespace_of(loaded[name])))
            self._sorted = loaded
        return self._local


class Scope:
    """Every loaded module that is not an installed library, the tests' own, and each reconciler's whole package."""

    def __init__(
        self,
        own_modules: Sequence[str] = (),
        other_tests: Iterable[str] = (),
        loaded: LoadedModules | None = None,
        scripts: Sequence[str] = (),
    ) -> None:
        """`own_modules` are the running test's and the conftests. `scripts` have a fleet open at their top level."""
        self._scripts = scripts
        self._own_modules = own_modules
        self._other_tests = frozenset(other_tests)
        self._test_modules = dict.fromkeys((*own_modules, *other_tests))
        self._loaded = loaded or LoadedModules()
        self._homes: dict[str, None] = {}

    def include(self, code: object) -> bool:
        """Take in the package of a factory or a reconciler, even an installed one. Says whether that was news."""
        while isinstance(code, partial | MethodType):
            code = code.func if isinstance(code, partial) else code.__func__
        home = home_of(code)
        is_standard = package_of(home) in sys.stdlib_module_names and not self.owns(home)
        if home in self._homes or package_of(home) in _NEVER or is_standard:
            return False
        self._homes = {**self._homes, home: None}  # Replaced, as other threads may be reading it.
        return True

    def modules(self) -> dict[str, Namespace]:
        """Reconcilers' modules come first and tests' last, so that a shared object is named by where it lives."""
        others = [name for name in (*self._packages(), *self._loaded.local()) if name not in self._test_modules]
        found = {name: namespace_of(sys.modules.get(name)) for name in (*others, *self._test_modules)}
        return {name: namespace for name, namespace in found.items() if namespace}

    def under_test(self) -> set[str]:
        """The reconcilers' packages, the test's own modules, and those that they import from."""
        packages = [name for name in self._packages() if name not in self._other_tests or name in self._homes]
        found: set[str] = set()
        waiting = [*packages, *self._own_modules]
        for name in waiting:
            if name not in found:
                found.add(name)
                homes = {home_of(each) for each in list(namespace_of(sys.modules.get(name)).values())}
                # A package gains an attribute for each submodule that anyone loads, which is no sign that it uses it.
                waiting += [each for each in homes if self.owns(each) and not each.startswith(f"{name}.")]
        return found

    def variables_of(self, namespace: Namespace) -> Namespace:
        """A script's are like a test's locals. Only its code counts, and the globals that its classes use."""
        variables, module = namespace.copy(), namespace.get("__name__")
        if module not in self._scripts:
            return variables
        code = {name: each for name, each in variables.items() if issubclass(type(each), _CODE)}
        classes = [each for each in code.values() if issubclass(type(each), type) and home_of(each) == module]
        methods = [each for kind in classes for each in vars(kind).values() if type(each) is FunctionType]
        used = {step.argval for each in methods for step in dis.get_instructions(each) if "GLOBAL" in step.opname}
        return code | {name: variables[name] for name in used & variables.keys()}

    def owns(self, module: str) -> bool:
        """Whether code of this module is the user's, and not a library's or the harness's."""
        in_package = any(package_of(home) == package_of(module) for home in self._homes)
        return in_package or module in self._test_modules or _is_local(namespace_of(sys.modules.get(module)))

    def owns_namespace(self, namespace: Namespace) -> bool:
        """Also that of a module which was loaded from a path or made by hand, and is not in `sys.modules`."""
        name = str(namespace.get("__name__"))
        if namespace_of(sys.modules.get(name)) is namespace:
            return self.owns(name)
        return _is_local(namespace) or not namespace.get("__file__")

    def _packages(self) -> list[str]:
        packages = dict.fromkeys(map(package_of, self._homes))
        return [*self._homes, *(name for package in packages for name in _loaded_in(package))]


def _is_local(namespace: Namespace) -> bool:
    if not namespace or package_of(name := str(namespace.get("__name__"))) in _NEVER:
        return False
    # A namespace package has only folders, and a module that was made by hand has not even a spec.
    folders = getattr(namespace.get("__path__"), "_path", None) or [""]
    if not (file := str(namespace.get("__file__") or folders[0])):
        return namespace.get("__spec__") is None and "." not in name and not name.startswith("_")
    return not (file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file)


def _loaded_in(package: str) -> Iterable[str]:
    """Through the package's attributes, since `sys.modules` grows with everything else that is imported."""
    if namespace := namespace_of(sys.modules.get(package)):
        yield package
        for name, value in namespace.copy().items() if "__path__" in namespace else ():
            if type(value) is ModuleType and sys.modules.get(f"{package}.{name}") is value:
                yield from _loaded_in(f"{package}.{name}")
