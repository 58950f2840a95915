"""Which modules count as the user's code."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from types import FunctionType, MethodType, ModuleType

HARNESS = "harness"
_NEVER = (HARNESS, "builtins", "__main__", "pytest", "_pytest", "pluggy", "kubernetes")


def package_of(module: str) -> str:
    return module.partition(".")[0]


def home_of(obj: object) -> str:
    """The name of the module that a function or class, or else the object's class, was defined in."""
    kind = type(obj)
    if kind is ModuleType:
        return str(vars(obj).get("__name__"))
    return str(obj.__module__ if kind is FunctionType or issubclass(kind, type) else kind.__module__)


class Scope:
    """A reconciler's whole package, the test's own modules, and the modules in a checkout that those import from.

    Nothing else is ever looked into, so the size of other packages costs nothing.
    """

    def __init__(self, test_modules: Iterable[str] = (), other_tests: frozenset[str] = frozenset()) -> None:
        self._test_modules = list(test_modules)
        self._other_tests = other_tests
        self._homes: dict[str, None] = {}
        self._standard_library = os.path.join(os.path.dirname(os.__file__), "")

    def include(self, code: object) -> bool:
        """Take in the package of a factory or a reconciler, even an installed one. Says whether that was news."""
        while isinstance(code, partial | MethodType):
            code = code.func if isinstance(code, partial) else code.__func__
        home = home_of(code)
        if home in self._homes or package_of(home) in _NEVER or self._is_standard(home):
            return False
        self._homes = {**self._homes, home: None}  # Replaced, as other threads may be reading it.
        return True

    def modules(self) -> dict[str, ModuleType]:
        """Reconcilers' modules come first, so that a shared object is named by where it lives."""
        siblings = [name for package in dict.fromkeys(map(package_of, self._homes)) for name in _loaded_in(package)]
        homes = [name for name in (*self._homes, *siblings) if name not in self._other_tests or name in self._homes]
        found: dict[str, ModuleType] = {}
        waiting = [*homes, *self._test_modules]
        for name in waiting:
            if name not in found and isinstance(module := sys.modules.get(name), ModuleType):
                found[name] = module
                waiting += [each for each in self._imports(name, module) if self._is_local(each)]
        return dict(sorted(found.items(), key=lambda entry: entry[0] in self._test_modules))

    def owns(self, module: str) -> bool:
        """Whether code of this module is the user's, and not a library's or the harness's."""
        in_package = any(package_of(home) == package_of(module) for home in self._homes)
        return in_package or module in self._test_modules or self._is_local(module)

    def _imports(self, name: str, module: ModuleType) -> Iterator[str]:
        # A package gains an attribute for each submodule that anyone loads, which is no sign that it uses it.
        homes = (home_of(value) for value in list(vars(module).values()))
        return (home for home in dict.fromkeys(homes) if not home.startswith(f"{name}."))

    def _is_local(self, name: str) -> bool:
        file = _file_of(name)
        installed = file.startswith(self._standard_library) or "site-packages" in file or "dist-packages" in file
        return bool(file) and package_of(name) not in _NEVER and not installed

    def _is_standard(self, name: str) -> bool:
        return package_of(name) in sys.stdlib_module_names and not self._is_local(name)


def _loaded_in(package: str) -> Iterator[str]:
    """Through the package's attributes, since `sys.modules` grows with everything else that is imported."""
    if type(module := sys.modules.get(package)) is ModuleType:
        yield package
        for name, value in vars(module).copy().items() if "__path__" in vars(module) else ():
            if type(value) is ModuleType and sys.modules.get(f"{package}.{name}") is value:
                yield from _loaded_in(f"{package}.{name}")


def _file_of(name: str) -> str:
    module = sys.modules.get(name)
    # Not getattr, which would wake a module that loads lazily.
    return str(object.__getattribute__(module, "__dict__").get("__file__") or "") if type(module) is ModuleType else ""
