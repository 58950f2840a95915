"""Recognising a fleet's names and values. A constant may have the same words, so they are a sign and no proof."""

import base64
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

from harness.kube.objects import Obj, dig, name_of

_WORD = re.compile(r"[^\W_](?:[\w.-]*[^\W_])?")
_SEPARATOR = re.compile(r"([-._])")
_MOST_PARTS = 12
_SPEAKS_OF_VERSIONS = re.compile(r"version|revision|(?<![a-z])(rv|rev)s?(?![a-z])", re.IGNORECASE)
_COMMONPLACE = re.compile(r"..|[\d.]+[a-z]{0,2}|default|true|false|[\w.-]+/v\d\w*", re.IGNORECASE)
# What every cluster says alike.
_VOCABULARY = ("apiVersion", "kind", "apiGroup", "managedFields")
_FREE_FORM = ("data", "labels", "annotations", "creationTimestamp")


class Traces:
    """Each trace comes with what it is, and never shows a value, which may be a secret."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.clusters: set[str] = set()
        self.secrets: set[str] = set()
        self._versions: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._telling: dict[str, str] = {}
        """The values that mean something even inside a longer string."""
        self._keys: dict[str, str] = {}
        self._fields: dict[tuple[str, str], str] = {}
        self.originals: list[object] = []
        """What the fleet itself handed out."""
        self._waiting: list[Obj] = []

    def add_cluster(self, name: str) -> None:
        self.names[name] = "the name of a cluster"
        self.clusters.add(name)
        self.originals.append(name)

    def add_object(self, obj: Obj) -> None:
        what = f"{obj['kind']} {name_of(obj)}"
        if name_of(obj) != "default":
            self.names.setdefault(name_of(obj), f"the name of {what}")
        self._versions[str(dig(obj, "metadata.resourceVersion"))] = f"a resourceVersion of {what}"
        for key, encoded in dig(obj, "data", {}).items() if obj["kind"] == "Secret" else ():
            with suppress(ValueError, TypeError):
                plain = base64.b64decode(encoded, validate=True).decode(errors="replace")
                self._add_value(key, plain, f"data of {what}", telling=True)
                self.secrets |= {each for each in (plain, encoded) if len(each) > 3}
        self._waiting.append(obj)
        self.originals.append(obj)

    def as_original(self, value: object, text: str) -> str | None:
        """What the string is, if it is the very one that the fleet handed out, as even a deep copy holds."""
        self._index()
        what = self.names.get(text) or self._values.get(text) or self._versions.get(text)
        return what if what and id(value) in self._original_strings else None

    def as_copy(self, text: str) -> str | None:
        """What the string is, if it says what only this test's objects do."""
        self._index()
        return (
            None if text in self.clusters else self.names.get(text) or self._telling.get(text) or self._keys.get(text)
        )

    def is_everyones(self, text: str) -> bool:
        """As a cluster's name or a quantity is, which a pure function may well be asked about."""
        return text in self.clusters or (bool(_COMMONPLACE.fullmatch(text)) and not text.isdigit())

    def field(self, key: str, value: object) -> str | None:
        """For a part that holds only numbers."""
        self._index()
        return self._fields.get((key, str(value).lower()))

    def version(self, number: object, context: str) -> str | None:
        """A counter passes through the same numbers, so something must say that this is a version."""
        return self._versions.get(str(number)) if _SPEAKS_OF_VERSIONS.search(context) else None

    def within(self, text: str, context: str, but: Container[str]) -> Iterator[tuple[str, str]]:
        """The words of a longer string that are traces, each with what it is."""
        self._index()
        words = _WORD.findall(text)
        for word in dict.fromkeys(run for each in words for run in _runs(each)):
            if (
                word not in but
                and word[1:]
                and word != text
                and (what := self.names.get(word) or self._telling.get(word))
            ):
                yield word, what
        for phrase, what in self._telling.items():
            if phrase in text and phrase not in but and not _WORD.fullmatch(phrase):
                yield phrase, what
        # As JSON, YAML and repr() show a field.
        for key, value in pairwise(words):
            if value not in but and (what := self._fields.get((key, value.lower()))):
                yield key, what
        if _SPEAKS_OF_VERSIONS.search(f"{context} {text}"):
            yield from ((each, self._versions[each]) for each in re.findall(r"\d{2,}", text) if each in self._versions)

    @cached_property
    def _original_strings(self) -> set[int]:
        found, waiting = set(), list(self.originals)
        while waiting:
            if id(each := waiting.pop()) not in found:
                found.add(id(each))
                waiting += each.values() if type(each) is dict else each if type(each) is list else ()
        return found

    def _index(self) -> None:
        """Most tests leave nothing new behind, and need not pay for this."""
        while self._waiting:
            obj = self._waiting.pop()
            self._add_values("", obj, f"data of {obj['kind']} {name_of(obj)}", telling=False)

    def _add_values(self, key: str, value: Any, what: str, *, telling: bool) -> None:
        if isinstance(value, dict):
            for name, each in value.items():
                if telling and key == "data":
                    self._keys.setdefault(name, what)
                if telling or name not in _VOCABULARY:
                    self._add_values(name, each, what, telling=telling or name in _FREE_FORM)
        elif isinstance(value, list):
            for each in value:
                self._add_values(key, each, what, telling=telling)
        elif value is not None and key != "resourceVersion":
            self._add_value(key, value, what, telling=telling)

    def _add_value(self, key: str, value: object, what: str, *, telling: bool) -> None:
        words = _WORD.findall(str(value).lower())
        self._fields.setdefault((key.rpartition("/")[2], words[0] if words else ""), what)
        if isinstance(value, str) and len(value) > 1:
            self._values.setdefault(value, what)
            if (telling or len(words) > 1) and not _COMMONPLACE.fullmatch(value):
                self._telling.setdefault(value, what)


def _runs(word: str) -> Iterator[str]:
    """`train-head` holds `train`, and `job-my-train` holds `my-train`."""
    yield word
    pieces = _SEPARATOR.split(word)[: 2 * _MOST_PARTS]
    for start in range(0, len(pieces), 2) if pieces[1:] else ():
        yield from ("".join(pieces[start:end]) for end in range(start + 1, len(pieces) + 1, 2))
