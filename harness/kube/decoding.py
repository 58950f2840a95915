"""Text to JSON data, by the rules of the Go libraries that kubectl reads it with. They differ from PyYAML's."""

import base64
import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NoReturn

import yaml

from harness.kube.objects import Obj

YAML_TAG = "tag:yaml.org,2002:"
_TRUE = re.compile("y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON")
_FALSE = re.compile("n|N|no|No|NO|false|False|FALSE|off|Off|OFF")
_NULL = ("", "~", "null", "Null", "NULL")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_OCTAL = re.compile("[-+]?0[0-7]+")
_INTEGER = re.compile("[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|0[0-7]*|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9](_?[0-9])*([eE][-+]?[0-9](_?[0-9])*)?")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_SPACE = re.compile(r"\s*")
_TAGGED = (("null", type(None)), ("bool", bool), ("int", int), ("float", int | float), ("timestamp", str))


def leading_json(text: str) -> tuple[list[Any], str]:
    """The JSON documents that `text` starts with, and the rest, on the lines where it was."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_json_object, parse_int=_json_integer, parse_float=_json_float, parse_constant=_not_json
    )
    documents, end = [], 0
    while (space := _SPACE.match(text, end)) and text.startswith(("{", "["), space.end()):
        try:
            document, end = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError):
            break  # It may be YAML, and if not, that parser names the line.
        documents.append(document)
    rest = text[end:] if text[end:].strip() else ""
    return documents, "\n" * text.count("\n", 0, end) + rest


def yaml_documents(text: str) -> Iterator[Any]:
    # kubectl reads by lines, so a block of text at the very end has a line break too.
    events = yaml.parse(text if text.endswith("\n") else f"{text}\n", yaml.CSafeLoader)
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            yield _value(next(events), events, {})


def repeated_key(key: str, mark: Any) -> yaml.MarkedYAMLError:
    problem = f"the key {key!r} appears twice; remove one, or start a new document with ---"
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _value(event: Any, events: Iterator[Any], anchors: dict[str, Any]) -> Any:
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            _refuse(event, f"the alias *{event.anchor} has no anchor; define it, or put the text in quotes")
        return anchors[event.anchor]
    if isinstance(event, yaml.ScalarEvent):
        value = _scalar(event)
    elif event.tag not in (None, "!", f"{YAML_TAG}seq", f"{YAML_TAG}map"):
        _refuse(event, f"the tag {event.tag} means nothing to Kubernetes; remove it")
    elif isinstance(event, yaml.SequenceStartEvent):
        value = [_value(each, events, anchors) for each in _until_end(events)]
    else:
        value = _mapping(events, anchors)
    if event.anchor:
        anchors[event.anchor] = value
    return value


def _mapping(events: Iterator[Any], anchors: dict[str, Any]) -> Obj:
    """A repeated key is refused, where kubectl would silently lose a value."""
    mapping: Obj = {}
    written = set()
    for event in _until_end(events):
        key, value = _value(event, events, anchors), _value(next(events), events, anchors)
        if key == "<<" and not getattr(event, "style", ""):
            # What is merged in replaces the keys above it.
            for source in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    _refuse(event, "<< merges only mappings; give it one, or a list of them")
                mapping |= source
            continue
        if key is None or isinstance(key, list | dict):
            _refuse(event, "a key must be text; put it in quotes")
        name = key if isinstance(key, str) else json.dumps(key)
        if name in written:
            raise repeated_key(name, event.start_mark)
        written.add(name)
        mapping[name] = value
    return mapping


def _until_end(events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _scalar(event: yaml.ScalarEvent) -> Any:
    tag = (event.tag or "").removeprefix(YAML_TAG)
    if tag in ("str", "!") or (not tag and event.style):
        return event.value
    if tag == "binary":
        return base64.b64decode(event.value).decode(errors="replace")
    if _NOT_FINITE.fullmatch(event.value):
        _refuse(event, f"JSON has no number {event.value}; put it in quotes")
    value = _unquoted(event.value)
    if tag and not isinstance(value, dict(_TAGGED).get(tag, ())):
        _refuse(event, f"the tag {event.tag} does not fit {event.value!r}; remove it, or put the value in quotes")
    return value


def _unquoted(text: str) -> Any:
    if text in _NULL:
        return None
    if _TRUE.fullmatch(text) or _FALSE.fullmatch(text):
        return bool(_TRUE.fullmatch(text))
    if text[0] in "+-0123456789":
        digits = text.replace("_", "")
        if _INTEGER.fullmatch(digits):
            integer = int(digits, 8 if _OCTAL.fullmatch(digits) else 0)
            if -(2**63) <= integer < (2**63 if text[0] == "+" else 2**64):
                return _stored(integer)
        is_float = _FLOAT.fullmatch(digits)
    else:
        digits, is_float = text, _FRACTION.fullmatch(text)
    return _stored(float(digits)) if is_float and math.isfinite(float(digits)) else text


def _stored(number: int | float) -> int | float:
    """Go writes 1.0 as 1, and holds what does not fit 64 bits as a float."""
    exact = Decimal(repr(number))
    return int(exact) if exact == int(exact) and -(2**63) <= exact < 2**63 else float(number)


def _json_object(pairs: list[tuple[str, Any]]) -> Obj:
    mapping: Obj = {}
    for key, value in pairs:
        if key in mapping:
            raise repeated_key(key, None)
        mapping[_encodable(key)] = _encodable(value)
    return mapping


def _encodable(value: Any) -> Any:
    if isinstance(value, list):
        return [_encodable(each) for each in value]
    return _LONE_SURROGATE.sub("\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else value


def _json_integer(text: str) -> int | float:
    return _stored(int(text)) if len(text) <= len(str(-(2**63))) else _json_float(text)


def _json_float(text: str) -> int | float:
    return _stored(float(text)) if math.isfinite(float(text)) else _not_json(text)


def _not_json(text: str) -> NoReturn:
    raise ValueError(text)


def _refuse(event: yaml.Event, problem: str) -> NoReturn:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]
