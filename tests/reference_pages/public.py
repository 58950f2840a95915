"""What is public, and what its docstrings say."""

from collections.abc import Iterator, Mapping
from functools import cache

import griffe

from tests.inner import ROOT
from tests.reference_pages.source import read_package

Names = Mapping[str, griffe.Object]

FOR_THE_HARNESS = "For the harness."
"""A member whose docstring begins so is left off the page."""

# These are not exported, but public calls return them.
_RETURNED = (
    "fleet.faults.LinkHandle",
    "controllers.python.cache.Cache",
    "links.records.Request",
    "links.records.Delivery",
    "links.records.Note",
)
# A marker is no object, so its docstring is that of what names or reads it.
_MARKERS = {
    "fleet": "plugin.fixtures._spec_of",
    "fleet_plan": "plugin.trials.PLAN_MARKER",
    "fleet_leaks_allow": "plugin.leaks._MARKER",
}


@cache
def public_names() -> Names:
    """By the names that the groups use, such as `Job`, `jobs.job`, `Fixture fleet` and `Marker fleet`."""
    package = read_package(ROOT / "harness")
    return {
        **exported(package),
        **{f"jobs.{name}": each for name, each in exported(package["jobs"]).items()},
        **{package[path].name: package[path] for path in _RETURNED},
        **{f"Fixture {each.name}": each for each in _fixtures(package["plugin"])},
        **{f"Marker {name}": package[path] for name, path in _MARKERS.items()},
    }


def exported(module: griffe.Module) -> Names:
    """`harness` itself has no literal `__all__`: it exports what its stub imports."""
    names = module.exports or [name for name in module.imports if name != "lazy_loader"]
    return {name: _defined(module[name]) for name in names}


def members_of(owner: griffe.Object) -> list[griffe.Object]:
    """Those with no underscore: a class's own in the order of the source, and then those that it inherits."""
    if not owner.is_class:
        return []
    members = [*sorted(owner.members.values(), key=lambda each: each.lineno), *owner.inherited_members.values()]
    return [_defined(each) for each in members if not each.name.startswith("_")]


def docstring_of(obj: griffe.Object) -> str:
    return obj.docstring.value if obj.docstring else ""


def docstrings(names: Names) -> dict[str, str]:
    """Of each name and each of its members, such as `Fleet.submit`. One that is missing is empty."""
    members = {f"{name}.{each.name}": each for name, owner in names.items() for each in members_of(owner)}
    return {name: docstring_of(each) for name, each in {**names, **members}.items()}


def _defined(member: griffe.Object | griffe.Alias) -> griffe.Object:
    return member.final_target if member.is_alias else member


def _fixtures(module: griffe.Module) -> Iterator[griffe.Function]:
    for member in (each for each in module.members.values() if not each.is_alias):
        if member.is_module:
            yield from _fixtures(member)
        elif member.is_function and any(each.callable_path == "pytest.fixture" for each in member.decorators):
            yield member
