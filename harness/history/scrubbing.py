"""Keeping one test's Secret values and tokens out of whatever is written down."""

import base64
import json
import re
import threading
from collections.abc import Callable, Collection, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from harness.kube.objects import Obj

WITHHELD = "(withheld)"
# A shorter value, such as `true`, would blank out ordinary words.
_SHORTEST = 6
_CUT = "..."
_SETTING = re.compile(r"""[\s"'-]*[\w.-]{1,40}["']?(:(\s|$)|\s?=(?!=*$))""")
_NAMED = r"""(?i)(?:pass|pwd|token|secret|key|auth)[\w.-]{0,30}["']?[ \t]*[:=][ \t]*["']?"""
_CREDENTIALS = (rf"""{_NAMED}([^"'\n]+)""", rf"""{_NAMED}([^"'\s&;,]+)""", r"://[^/:@\s]*:([^/@\s]+)@")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")
_STRUCTURE = re.compile(
    r"\.(apiVersion|kind|metadata\.(name|namespace|uid|resourceVersion|ownerReferences)|.*\.conditions\.(type|status))"
)
_FREE_KEYS = (".data", ".labels", ".annotations")


class Scrubber:
    """Any thread may use it. `public` names, such as the clusters', stay readable even if a Secret holds them."""

    def __init__(self, public: Collection[str] = ()) -> None:
        self.listeners: list[Callable[[Collection[str]], None]] = []
        """Each is given the forms of a newly learnt value, which it may have written already."""
        self._public = public
        self._lock = threading.Lock()
        self._values: frozenset[bytes] = frozenset()
        self._forms: tuple[str, ...] = ()

    def learn(self, value: bytes) -> None:
        if value in self._values:
            return
        forms = {form for form in _forms(value) if len(form) >= _SHORTEST}
        forms = {form for form in forms if not any(form.strip() in name for name in self._public)}
        with self._lock:
            forms -= set(self._forms)
            self._forms = tuple(sorted([*self._forms, *forms], key=len, reverse=True))
            self._values |= {value}
        for listener in self.listeners if forms else ():
            listener(forms)

    def text(self, text: str) -> str:
        for form in self._forms:
            if form in text:
                text = text.replace(form, WITHHELD)
        return self._without_remnants(text) if _CUT in text else text

    def object(self, obj: Obj) -> Obj:
        """A copy in which only free text has changed: never a field's name, an object's identity or a time."""
        scrubbed: Obj = self._value(obj, "")
        return scrubbed

    def _value(self, value: Any, path: str) -> Any:
        if _STRUCTURE.fullmatch(path):
            return value
        if isinstance(value, dict):
            name_of = self.text if path.endswith(_FREE_KEYS) else str
            return {name_of(name): self._value(each, f"{path}.{name}") for name, each in value.items()}
        if isinstance(value, list):
            return [self._value(each, path) for each in value]
        return self.text(value) if isinstance(value, str) and not _TIMESTAMP.fullmatch(value) else value

    def _without_remnants(self, text: str) -> str:
        """pytest shows a long value as its two ends."""
        pieces = text.split(_CUT)
        for form in self._forms:
            if form[:_SHORTEST] in text:
                pieces[:-1] = [_without_start(piece, form) for piece in pieces[:-1]]
            if form[-_SHORTEST:] in text:
                pieces[1:] = [_without_end(piece, form) for piece in pieces[1:]]
        return _CUT.join(pieces)


def _without_start(piece: str, form: str) -> str:
    at = piece.find(form[:_SHORTEST], max(0, len(piece) - len(form)))
    while at >= 0 and not form.startswith(piece[at:]):
        at = piece.find(form[:_SHORTEST], at + 1)
    return piece if at < 0 else piece[:at] + WITHHELD


def _without_end(piece: str, form: str) -> str:
    at = piece.rfind(form[-_SHORTEST:], 0, len(form))
    while at >= 0 and not form.endswith(piece[: at + _SHORTEST]):
        at = piece.rfind(form[-_SHORTEST:], 0, at + _SHORTEST - 1)
    return piece if at < 0 else WITHHELD + piece[at + _SHORTEST :]


def _forms(value: bytes) -> Iterator[str]:
    """A value may be a whole file, of which a program shows one line or one password."""
    text = value.decode(errors="replace")
    inside = {each.strip().encode() for pattern in _CREDENTIALS for each in re.findall(pattern, text)}
    for part in {value, value.strip(), *inside}:
        yield base64.b64encode(part).decode()
        if len(part.strip()) >= _SHORTEST:
            yield from _encoded(part)
    for line in map(str.strip, text.splitlines()):
        if len(line) >= _SHORTEST and not _SETTING.match(line):
            yield from _escaped(line) | {line}


def _encoded(value: bytes) -> Iterator[str]:
    """As Python, Go, JSON, a URL and base64 would show it."""
    for offset, start in enumerate((0, 2, 3)):
        # Inside longer base64, these are the characters that depend on the value alone.
        inner = base64.b64encode(bytes(offset) + value).decode()[start : (offset + len(value)) * 4 // 3]
        yield from (inner, inner.replace("+", "-").replace("/", "_"))
    plain = {value.decode(errors="replace"), repr(value)[2:-1]}
    for _ in range(2):
        plain |= {escaped for each in plain for escaped in _escaped(each)}
    yield from plain
    yield from (quote(value), quote(value, safe=""), quote_plus(value), value.hex(), " ".join(map(str, value)))


def _escaped(text: str) -> set[str]:
    as_json = json.dumps(text, ensure_ascii=False)[1:-1]
    as_go = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", as_json)
    return {repr(text)[1:-1], repr(f'"{text}')[2:-1], json.dumps(text)[1:-1], as_json, as_go}
