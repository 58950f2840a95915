"""docs/api.md, from the docstrings."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import griffe

from tests.reference_pages.groups import CONSTRUCTED, GROUPS
from tests.reference_pages.markdown import anchor_of, table, wrapped
from tests.reference_pages.public import FOR_THE_HARNESS, Names, docstring_of, members_of, public_names
from tests.reference_pages.signatures import signature_of, usage_of

_LEAD = """\
This page has every public name, with the text that `help()` and your editor show. Import a name from `harness`, unless
it is shown as `jobs.name`. `LinkHandle`, `Cache`, `Request`, `Delivery` and `Note` are only returned by calls, and are
not there to import. A member whose docstring begins with "For the harness." is internal, and is not listed.

An example with no imports goes in a test that takes the `fleet` fixture, after
`from harness import Fault, State, dig, is_true, jobs`. See [Names](tests.md#names) for how to write a kind, a cluster
or a client, [Fields](topologies.md#fields) for those of a topology, and [Options](options.md) for the flags."""


def api_page(groups: Mapping[str, Sequence[str]] = GROUPS) -> Iterator[str]:
    names = public_names()
    if ungrouped := sorted(names.keys() - {name for group in groups.values() for name in group}):
        raise LookupError(f"{', '.join(ungrouped)}: in no group; add to tests/reference_pages/groups.py")
    yield from ("# API", _LEAD)
    contents = [(title, ", ".join(_link(name, names) for name in group)) for title, group in groups.items()]
    yield table(("Subject", "Names"), contents)
    for title, group in groups.items():
        yield f"## {title}"
        for name in group:
            yield from _section(name, names)


def _heading(name: str, names: Names) -> str:
    """A builder keeps its `jobs.`, so that `jobs.job` and `Job` have different anchors."""
    sort, _, rest = name.rpartition(" ")
    return f"{sort} `{names[name].name if names[name].is_class else rest}`".lstrip()


def _link(name: str, names: Names) -> str:
    return f"[{_heading(name, names)}](#{anchor_of(_heading(name, names))})"


def _section(name: str, names: Names) -> Iterator[str]:
    obj = names[name]
    yield f"### {_heading(name, names)}"
    if usage := _usage(name, obj):
        yield wrapped(usage)
    yield docstring_of(obj)
    # What is inherited from a class that has a section of its own is not repeated.
    members = [each for each in members_of(obj) if each.parent is obj or each.parent not in names.values()]
    shown = [each for each in members if not docstring_of(each).startswith(FOR_THE_HARNESS)]
    # Attributes that are set on one line share its docstring.
    for (_, _, docstring), alike in groupby(shown, lambda each: (each.parent, each.lineno, docstring_of(each))):
        usages = ", ".join(f"**`{usage_of(each)}`**" for each in alike)
        yield wrapped(f"- {usages}:", indent="  ") + "\n" + textwrap.indent(docstring, "  ")


def _usage(name: str, obj: griffe.Object) -> str:
    if obj.is_module or " " in name:  # pytest calls a fixture, and a marker's docstring begins with its usage.
        return ""
    prefix = name.removesuffix(obj.name)
    if not obj.is_class or name in CONSTRUCTED:
        return f"**`{prefix}{signature_of(obj)}`**"
    bases = [str(each) for each in obj.bases if str(each).endswith(("Error", "Exception", "Kind"))]
    if bases:
        return f"**`{name}`** is a subclass of `{bases[0]}`."
    return f"**`{name}`**" if prefix else ""
