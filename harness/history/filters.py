"""Turning a history query's arguments into tests of an event."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from harness.errors import UnknownNameError, WrongTypeError
from harness.history.changes import Change
from harness.history.vocabulary import Vocabulary
from harness.kube.resources import group_of
from harness.kube.spelling import as_text, unknown
from harness.links.patterns import among, check_verb, matches, matches_client, matches_kind, matches_verb
from harness.links.records import Note, Request

Filter = Callable[[Any], bool]

_TOPICS = ("fault", "controller", "step", "failure")
_TYPES = ("ADDED", "MODIFIED", "DELETED")
_OF_A_CHANGE = ("kind", "name", "namespace", "cluster", "type", "writer", "revision")
_SYNONYMS = (("kind", "resource"), ("resource", "kind"), ("client", "writer"), ("writer", "client"), ("status", "code"))


def filters(sort: type[Any], wanted: Mapping[str, object], words: Vocabulary) -> list[Filter]:
    """Every argument is checked, even when there is no event to try it on."""
    known = [*_OF_A_CHANGE] if sort is Change else [each.name for each in fields(sort)]
    known += ["is_write"] if sort is Request else []
    for name in wanted:
        if name not in known and (meant := dict(_SYNONYMS).get(name)) in known:
            raise UnknownNameError("filter", f"there is no filter {name!r}; did you mean {meant!r}?")
        if name not in known:
            raise unknown("filter", name, known)
    kind = wanted.get("kind") or wanted.get("resource")
    return [_filter(sort, name, value, kind, words) for name, value in wanted.items() if value is not None]


def _filter(sort: type[Any], name: str, value: object, kind: object, words: Vocabulary) -> Filter:
    if value == "" and (name == "writer" or (sort is Note and name in ("client", "cluster"))):
        return lambda each: not getattr(each, name)  # The control plane's, or the whole fleet's.
    if name in ("client", "writer"):
        client = words.client(value)
        return lambda each: matches_client(client, getattr(each, name))
    if name == "verb":
        verb = check_verb(value)
        return lambda each: matches_verb(verb, each.verb)
    if name == "resource":
        plurals = words.resource(value)
        return lambda each: matches_kind(plurals, each.resource, each.group)
    if name == "kind":
        kinds = words.kind(value)
        return lambda each: matches_kind(kinds, each.object["kind"], group_of(each.object["apiVersion"]))
    if (pattern := _pattern(name, value, kind, words)) is None:
        _check_type(name, value)
        return lambda each: getattr(each, name) == value
    if sort is Change and name in ("name", "namespace"):
        return lambda each: matches(pattern, getattr(each.key, name))
    return lambda each: matches(pattern, getattr(each, name))


def _pattern(name: str, value: object, kind: object, words: Vocabulary) -> str | None:
    readers: dict[str, Callable[[object], str]] = {
        "cluster": words.clusters,
        "group": words.group,
        "subresource": words.subresource,
        "namespace": words.namespace,
        "name": lambda given: words.name(given, kind),
        "topic": lambda given: among(given, "topic", _TOPICS),
        "type": lambda given: among(given, "type", _TYPES),
    }
    return readers[name](value) if name in readers else None


def _check_type(name: str, value: object) -> None:
    if name == "text":
        as_text(value, "text")
    elif name in ("code", "revision", "time"):
        if type(value) not in ((int, float) if name == "time" else (int,)):
            raise WrongTypeError(name, f"{value!r:.80} is no number; give one, such as 409")
        if name == "code" and value != 0 and value not in range(100, 600):
            raise UnknownNameError(name, f"there is no HTTP status {value}; give one, such as 409")
    elif type(value) is not bool:
        raise WrongTypeError(name, f"{value!r:.80} is neither True nor False; give one of those")
