"""Telling data that came from a fleet from a constant that was made on first use and says the same."""

import os
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from types import FunctionType
from typing import Any

from harness.leaks.changes import ABSENT, Arrival
from harness.leaks.fleet_values import Traces
from harness.leaks.literals import Literals
from harness.leaks.owned_objects import text_of
from harness.leaks.referents import FUNCTOOLS_CACHE
from harness.leaks.walk import Place

# A table of more new parts than this is judged by a sample of them.
_SAMPLE = 64
_DEEPEST_CONTEXT = 16
_BUILDERS = ("harness.jobs.", "harness.kube.")


class Origins:
    def __init__(self, traces: Traces, literals: Literals, earlier: Iterable[Place]) -> None:
        self._traces = traces
        self._literals = literals
        self._earlier = earlier

    def traces_in(self, holder: Place, arrived: list[Arrival]) -> list[tuple[Arrival, str]]:
        """Those of an object's new parts that came from the fleet, each with what it is."""
        texts = [(each, text) for each in arrived if (text := text_of(each.value)) and not self._is_literal(each.value)]
        originals = [(each, what) for each, text in texts if (what := self._traces.as_original(each.value, text))]
        if originals:
            if _is_in_a_cache(holder):
                originals = [(each, what) for each, what in originals if not self._traces.is_everyones(each.value)]
            return [(each, what) for each, what in originals if not self._was_there(each.value)]
        # A compiled pattern is made to match the test's names.
        return [] if type(holder.value) is re.Pattern else self._copies_in(holder, arrived, texts)

    def _copies_in(
        self, holder: Place, arrived: list[Arrival], texts: list[tuple[Arrival, str]]
    ) -> list[tuple[Arrival, str]]:
        sample = texts[:: len(texts) // _SAMPLE + 1]
        suspects = [(each, text) for each, text in sample if self._in_text(each, text, set())]
        if len(texts) > len(sample) and 4 * len(suspects) < len(sample):
            suspects = []  # Among so many strings, a few match by chance.
        numbers = [(each, what) for each in arrived[-_SAMPLE:] if (what := self._in_number(each, len(arrived)))]
        if not suspects and not numbers:
            return []
        around = _context(holder)
        if any(self._is_template(each.items) for each in around) or self._was_parsed(arrived):
            return []
        given = self._given(around)
        suspects = [(each, text) for each, text in suspects if not self._is_constant(each.value, text)]
        return [(each, what) for each, text in suspects if (what := self._in_text(each, text, given))] + numbers

    def _in_text(self, arrival: Arrival, text: str, given: set[str]) -> str | None:
        if text in given or text in self._traces.clusters:
            return None
        if what := self._traces.as_copy(text):
            return what
        # What a log held before is an earlier test's.
        text = text.removeprefix(text_of(arrival.old) or "") if len(text) > 80 else text
        is_template = "apiVersion" in text and "creationTimestamp" not in text
        if is_template or (text.startswith("/") and os.path.exists(text)):
            return None
        if arrival.role == "entry" and self._is_literal(arrival.key):
            given = given | {arrival.key}
        found = self._traces.within(text, arrival.step, given)
        return next((what for word, what in found if not self._is_part_of_a_literal(word, text)), None)

    def _in_number(self, arrival: Arrival, among: int) -> str | None:
        value, key = arrival.value, arrival.key
        if type(value) in (int, str) and among < _SAMPLE and self._traces.version(value, "version"):
            holder = "" if arrival.role == "attribute" else arrival.holder.path.rpartition(".")[2]
            if what := self._traces.version(value, holder + arrival.step):
                return what
        is_field = arrival.role == "entry" and arrival.old is ABSENT and type(key) is str
        if is_field and type(value) in (int, bool, str) and (what := self._traces.field(key, value)):
            return None if self._is_literal(key) or self._is_constant(key, key) else what
        return None

    def _is_literal(self, value: Any) -> bool:
        return type(value) in (str, bytes) and self._literals.has(value)

    def _was_there(self, value: object) -> bool:
        # An earlier test may have left a cluster's name, which is the same object in this one.
        return id(value) in self._constants and value not in self._traces.clusters

    def _is_constant(self, value: object, text: str) -> bool:
        # A path, or a member of an enum, is made of its literal.
        return self._was_there(value) or (type(value) not in (str, bytes) and text in self._documents)

    def _is_template(self, items: Any) -> bool:
        """A manifest that no cluster has seen."""
        metadata = items.get("metadata") if isinstance(items, dict) and "kind" in items else None
        return type(metadata) is dict and "creationTimestamp" not in metadata

    def _given(self, around: list[Place]) -> set[str]:
        """A memoised function's result may repeat its argument, if that is a constant or the same in every test."""
        given: set[str] = set()
        for place in around:
            if type(place.value) is FUNCTOOLS_CACHE:
                given |= self._traces.clusters
                level = list(place.attributes.values())
                for _ in range(4):
                    given |= {each for each in level if type(each) is str and self._is_argument(each)}
                    level = [part for each in level if issubclass(type(each), tuple | dict | list) for part in each]
        return given

    def _is_argument(self, text: str) -> bool:
        return self._is_literal(text) or self._is_constant(text, text)

    def _is_part_of_a_literal(self, word: str, text: str) -> bool:
        return any(word in each and each != word and each in text for each in self._documents)

    def _was_parsed(self, arrived: list[Arrival]) -> bool:
        """Whether all of them stand in one file or longer literal of the user's."""
        values = [each.value for each in arrived[:: len(arrived) // _SAMPLE + 1] if type(each.value) is str]
        words = {each.lower() for each in values if not self._is_literal(each)}
        longer = (each for each in self._documents if each not in words or len(words) > 1)
        return bool(words) and any(all(word in each for word in words) for each in map(str.lower, longer))

    @cached_property
    def _documents(self) -> set[str]:
        return {*self._literals.strings(), *self._literals.file_texts(), *self._earlier_globals}

    @cached_property
    def _earlier_globals(self) -> list[str]:
        named = (entry for place in self._earlier if place.is_users for entry in place.attributes.items())
        return [each for name, each in named if type(each) is str and not str(name).startswith("__")]

    @cached_property
    def _constants(self) -> set[int]:
        """The strings that were there before the test, and those with which the harness builds a manifest."""
        modules = [vars(module) for name, module in sys.modules.copy().items() if name.startswith(_BUILDERS)]
        values = [each for namespace in modules for each in namespace.values()]
        values += [each for kind in values if isinstance(kind, type) for each in vars(kind).values()]
        literals = Literals()
        literals.note_constants(each.__code__ for each in values if type(each) is FunctionType)
        values += [*literals.strings(), *(each for place in self._earlier for each in place.children())]
        return {id(each) for each in values if type(each) in (str, bytes)}


def _is_in_a_cache(place: Place) -> bool:
    return any(type(each.value) is FUNCTOOLS_CACHE for each in _context(place))


def _context(place: Place | None) -> list[Place]:
    around: list[Place] = []
    while place and len(around) < _DEEPEST_CONTEXT:
        around.append(place)
        place = place.parent
    return around
