"""Comparing two walks, and naming each new thing by the most telling of its parts."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from harness.leaks.changes import ABSENT, Arrival, arrivals, change_in, growth, is_unchanged
from harness.leaks.data_origins import Origins
from harness.leaks.findings import Finding
from harness.leaks.owned_objects import OwnedObjects
from harness.leaks.referents import IN_A_CACHE
from harness.leaks.scope import Scope
from harness.leaks.walk import Place, label

_MOST_NAMED = 100

Places = Mapping[int, Place]


class Difference(NamedTuple):
    place: Place
    before: Place | None
    """How it was, or the like object whose place it has taken. None if it is new."""
    arrived: list[Arrival]
    top: Arrival | None
    """For a new object, where the outermost new one around it arrived."""


class Sign(NamedTuple):
    top: Arrival
    part: Arrival
    what: str
    is_certain: bool


class Search:
    def __init__(self, now: Places, owned: OwnedObjects, origins: Origins, scope: Scope) -> None:
        self._scope = scope
        self._now = now
        self._owned = owned
        self._origins = origins

    def findings(self, before: Places, settled: Places, counts: Callable[[Finding], bool]) -> Iterator[Finding]:
        """What is certainly the test's is judged against `before`, and the rest against `settled`."""
        differences = list(self._differences(settled))
        was_excused = any(place is not before.get(key) for key, place in settled.items())
        certain = self._certain(list(self._differences(before)) if was_excused else differences)
        signs = list(chain(certain, self._likely(differences)))
        explained = {id(each.top.holder) for each in signs}
        changes = self._changes([each for each in differences if id(each.place) not in explained])
        return islice(chain(self._named(signs, settled, counts), filter(counts, changes)), _MOST_NAMED)

    def _differences(self, earlier: Places) -> Iterator[Difference]:
        succeeded: dict[int, Place] = {}
        tops: dict[int, Arrival] = {}
        for key, place in self._now.items():
            before = earlier.get(key) or succeeded.get(key)
            if before and is_unchanged(before, place):
                continue
            arrived, top = list(arrivals(before, place)), None if before else tops.get(key)
            for each in arrived:
                if id(each.value) in self._now and self._now[id(each.value)].parent is place:
                    # A library that is met for the first time holds nothing that is known to be new.
                    if before or top or place.is_users:
                        tops.setdefault(id(each.value), top or each)
                    if type(each.old) is type(each.value) and id(each.old) in earlier:
                        succeeded[id(each.value)] = earlier[id(each.old)]
            yield Difference(place, before, arrived, top)

    def _certain(self, differences: list[Difference]) -> Iterator[Sign]:
        inside: set[int] = set()
        for place, _, arrived, top in differences:
            if id(place.parent) in inside or self._owned.describe(place.value):
                inside.add(id(place))
                continue
            for each in arrived:
                if what := self._owned.describe(each.value):
                    yield Sign(top or each, each, what, True)

    def _likely(self, differences: list[Difference]) -> Iterator[Sign]:
        names = self._owned.traces.names
        for place, before, arrived, top in differences:
            if not _is_the_users_doing(place, before, top) or self._owned.describe(place.value):
                continue
            yield from (Sign(top or each, each, what, False) for each, what in self._origins.traces_in(place, arrived))
            # Even a literal is no constant, if it takes the place of another.
            for each in arrived if place.is_users else ():
                if (
                    each.role == "attribute"
                    and type(each.value) is type(each.old) is str
                    and each.value in names
                    and self._is_under_test(place)
                ):
                    yield Sign(each, each, names[each.value], False)

    def _changes(self, differences: list[Difference]) -> Iterator[Finding]:
        is_name = self._owned.traces.names.__contains__
        for place, before, _, _ in differences:
            if (
                before
                and place.is_users
                and (change := change_in(before, place, is_name))
                and self._is_under_test(place)
            ):
                yield self._finding(f"{place.path}{change[0]} {change[1]}", place.path + change[0])

    def _is_under_test(self, place: Place) -> bool:
        """Elsewhere, as in a plugin that keeps each test's result, only what came from the fleet is a leak."""
        while place.parent:
            place = place.parent
        return place.name in self._under_test

    @cached_property
    def _under_test(self) -> set[str]:
        return self._scope.under_test()

    def _named(self, signs: list[Sign], settled: Places, counts: Callable[[Finding], bool]) -> Iterator[Finding]:
        done: set[str] = set()
        for sign in signs:
            top = sign.top
            # A dict's entry is one thing, and so is a cache. A list's new items are many only if that is certain.
            entry = _entry(top).partition(IN_A_CACHE)[0]
            if entry in done or (top.role == "item" and not sign.is_certain and top.holder.path in done):
                continue
            text = _told(sign, settled.get(id(top.holder.value)))
            if counts(finding := self._finding(text, _entry(sign.part))):
                done |= {entry, top.holder.path}
                yield finding

    def _finding(self, text: str, subject: str) -> Finding:
        return Finding(self._owned.withhold(text), [subject])


def _entry(arrival: Arrival) -> str:
    return f"{arrival.holder.path}[{label(arrival.key)}]" if arrival.role == "key" else arrival.path


def _told(sign: Sign, holder_before: Place | None) -> str:
    top, part, what, is_certain = sign
    held = f"{part.path} still holds {what}"
    if is_certain or not holder_before or IN_A_CACHE in part.path:
        return held
    if top.role == "attribute":
        return f"{part.path} was set to {part.value!r}, {what}" if _is_a_name(top.value, what) else held
    if part.path == top.path:
        held = f"it holds {what}"
    if top.role == "item":
        return f"{top.holder.path} {growth(holder_before, top.holder)}: {held}"
    return f"{_entry(top)} was {'added' if top.old is ABSENT else 'replaced'}: {held}"


def _is_a_name(value: object, what: str) -> bool:
    return type(value) is str and (what == "the name of a cluster" or what.endswith(f" {value}"))


def _is_the_users_doing(place: Place, before: Place | None, top: Arrival | None) -> bool:
    """In a library's own tables, only what is certainly the test's counts."""
    start = top.holder if top else place
    if start.is_users or (start.parent is None and (top or before)):
        return True
    while start.parent and not start.is_users:
        start = start.parent
    return start.is_users
