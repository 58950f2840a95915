"""Parsing manifests through the cache: upstream's take seconds as YAML, and milliseconds as JSON."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from harness.downloads.cache import cached_json, is_intact
from harness.errors import InputError
from harness.kube.manifests import check_size, objects_of, parse_documents, read_objects, read_text
from harness.kube.objects import Obj
from harness.paths import cache_folder

_WORTH_CACHING = 20_000
# Part of the cache's keys: raise it when a text would be read otherwise.
_READER = 3
_DOCUMENT_START = re.compile(r"^(?=---(?:[ \t\r\n]|\Z))", re.MULTILINE)
_SECRET = re.compile(rb'"kind":"Secret(List)?"')


class Piece(NamedTuple):
    source: str
    """What an error in it is to name."""
    text: str


def cached_objects(path: Path) -> list[Obj]:
    """What `read_objects` gives."""
    try:
        return objects_in_text(str(path), read_text(path))
    except InputError:
        # Lines and documents are numbered from the top of the file, and a %YAML line belongs to the piece after it.
        return read_objects(path)


def objects_in_text(source: str, text: str) -> list[Obj]:
    pieces = [Piece(source, each) for each in split(text)]
    return [obj for objects in objects_by_piece(source, pieces) for obj in objects]


def split(text: str) -> list[str]:
    """Before each `---`, which starts a document wherever it begins a line."""
    return [each for each in _DOCUMENT_START.split(text) if each]


def objects_by_piece(source: str, pieces: Sequence[Piece]) -> list[list[Obj]]:
    """The limit on values holds for all the pieces together."""
    found, values = [], 0
    for piece, documents in (each for batch in _batches(pieces) for each in _parsed(batch)):
        values += _count_values(documents)
        check_size(source, 0, values)
        found.append(objects_of(piece.source, documents))
    return found


def _batches(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """A large document is cached alone, so that renderings share it. Small ones are cached with their neighbours."""
    for is_alone, group in groupby(pieces, _stands_alone):
        run = list(group)
        yield from [[each] for each in run] if is_alone else [run]


def _stands_alone(piece: Piece) -> bool:
    # A Secret would keep its neighbours out of the cache. What has anchors must be counted before more is parsed.
    return len(piece.text) >= _WORTH_CACHING or "kind: Secret" in piece.text or "&" in piece.text


def _parsed(batch: list[Piece]) -> Iterator[tuple[Piece, list[Any]]]:
    def parse() -> list[list[Any]]:
        return [parse_documents(*each) for each in batch]

    if sum(len(each.text) for each in batch) < _WORTH_CACHING:
        return zip(batch, parse(), strict=True)
    digest = hashlib.sha256(orjson.dumps([each.text for each in batch])).hexdigest()
    folder = cache_folder("manifests") / f"{_READER}-{digest}"
    if is_intact(folder):
        return zip(batch, cached_json(folder, parse), strict=True)
    documents = parse()
    with suppress(orjson.JSONEncodeError):  # Aliases can nest deeper than orjson goes.
        if not _SECRET.search(orjson.dumps(documents)):
            cached_json(folder, lambda: documents)
    return zip(batch, documents, strict=True)


def _count_values(level: list[Any]) -> int:
    """Keys too, as in YAML."""
    count = 0
    while level:
        mappings, lists = [each for each in level if type(each) is dict], [each for each in level if type(each) is list]
        count += len(level) + sum(map(len, mappings))
        level = [inner for each in (*map(dict.values, mappings), *lists) for inner in each]
    return count
