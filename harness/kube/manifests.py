"""Reading the YAML and JSON that users write. This is the only place that does."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from harness.documents import read_bytes
from harness.errors import InputError
from harness.kube.decoding import YAML_TAG, leading_json, repeated_key, yaml_documents
from harness.kube.objects import Obj, dig

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
_SUFFIXES = (".yaml", ".yml", ".json")
_NOT_TEXT = "is not text; save it as UTF-8"
_HARD_TO_SEE = (
    ("(?m)^ *\t", "indent with spaces, not tabs"),
    ("\N{NO-BREAK SPACE}", "replace the no-break space there with a plain one"),
    ("(?m)^```", "remove the Markdown fence"),
)


class _Loader(yaml.CSafeLoader):
    """Yields JSON data only, and refuses a repeated key, which would silently lose a value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{YAML_TAG}merge":
                if key.value in seen:
                    raise repeated_key(key.value, key.start_mark)
                seen.add(key.value)
                key.tag = f"{YAML_TAG}str"
        return super().construct_mapping(node, deep)


for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"{YAML_TAG}{_tag}", lambda _, node: node.value)


def read_documents(path: Path) -> list[Any]:
    """Every document in the file that is not empty, as kubectl reads it."""
    return parse_documents(path, read_text(path))


def parse_documents(source: str | Path, text: str) -> list[Any]:
    """As `read_documents`, for text that is in no file."""
    return _documents(source, text, yaml_documents)


def read_mapping(path: Path) -> Obj:
    """A file that holds exactly one document, which is a mapping, as kubectl reads it."""
    return _only_mapping(path, read_documents(path))


def parse_mapping(source: str, text: str) -> Obj:
    """As `read_mapping`, for a file that is held in a ConfigMap."""
    return _only_mapping(source, parse_documents(source, text))


def read_own_format(path: Path) -> Obj:
    """A mapping in a format of the harness's own. That is YAML 1.1, where `y` is text and `1:30` is 90."""
    return _only_mapping(path, _documents(path, read_text(path), lambda text: yaml.load_all(text, _Loader)))


def read_objects(path: Path) -> list[Obj]:
    """The Kubernetes objects in a file, with any list opened up."""
    return objects_of(path, read_documents(path))


def objects_of(source: str | Path, documents: Iterable[Any]) -> list[Obj]:
    return [
        obj
        for number, document in enumerate(documents, start=1)
        for obj in _objects_in(source, document, f"document {number}")
    ]


def read_manifests(paths: Iterable[Path], read: Callable[[Path], list[Obj]] = read_objects) -> list[tuple[Path, Obj]]:
    """Each object with its file. A folder may have empty files, as Helm writes them, but no path may give nothing."""
    found = []
    for path in paths:
        if not (inside := [(file, obj) for file in manifest_files([path]) for obj in read(file)]):
            raise InputError(path, "holds no Kubernetes object; add one, or check the path")
        found += inside
    return found


def manifest_files(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each folder replaced by the manifests in and below it."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif inside := sorted(each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES):
            files += [each for each in inside if each.stem != "kustomization"]
        else:
            raise InputError(path, f"holds no {', '.join(_SUFFIXES)} file; check the path")
    return files


def items_of(document: Obj) -> list[Any] | None:
    """A list's items, or None for any other object, whatever its kind is called."""
    kind, items = str(document.get("kind")), document.get("items")
    if "items" not in document or not isinstance(items, list | tuple | None):
        return None
    is_named = dig(document, "metadata.name") or dig(document, "metadata.generateName")
    holds_objects = items and all(dig(each, "kind") and dig(each, "apiVersion") for each in items)
    if kind != "List" and not (kind.endswith("List") and (holds_objects or not is_named)):
        return None
    # The apiserver leaves these out of the items of a list such as a JobList.
    typed = {} if kind == "List" else {"apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
    return [typed | each if isinstance(each, dict) and not each.keys() & typed.keys() else each for each in items or ()]


def _objects_in(source: str | Path, document: Any, place: str) -> Iterator[Obj]:
    if not isinstance(document, dict):
        raise InputError(source, "is not a Kubernetes object; it needs apiVersion and kind", field=place)
    if (items := items_of(document)) is not None:
        for index, item in enumerate(items):
            yield from _objects_in(source, item, f"{place}, items[{index}]")
        return
    for field in ("apiVersion", "kind"):
        if not isinstance(document.get(field), str) or not document[field]:
            raise InputError(source, f"has no `{field}`; add it", field=place)
    if document["kind"] == "List":
        raise InputError(source, "is a List with no list of `items`; add it", field=place)
    if not isinstance(document.get("metadata", {}), dict):
        raise InputError(source, "`metadata` must be a mapping with a `name`", field=place)
    yield document


def read_text(path: Path) -> str:
    data = read_bytes(path)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise InputError(path, _NOT_TEXT) from None


def _documents(source: str | Path, text: str, from_yaml: Callable[[str], Iterable[Any]]) -> list[Any]:
    try:
        documents, rest = leading_json(text)
        _check_json_limits(source, documents)
        _check_limits(source, rest)
        return [document for document in (*documents, *from_yaml(rest)) if document is not None]
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line + 1 if error.problem_mark else 0
        near = "\n".join(text.split("\n", number)[:number][-2:])
        hints = "".join(f"; {hint}" for pattern, hint in _HARD_TO_SEE if re.search(pattern, near))
        line = f"line {number}" if number else ""
        raise InputError(source, f"invalid YAML: {error.problem}{hints}", field=line) from None
    except yaml.YAMLError:
        raise InputError(source, _NOT_TEXT) from None
    except ValueError as error:
        raise InputError(source, f"invalid YAML: {error}; put the value in quotes") from None


def _only_mapping(source: str | Path, documents: list[Any]) -> Obj:
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(source, "must hold exactly one YAML document, made of `field: value` lines")
    return documents[0]


def _check_json_limits(source: str | Path, level: list[Any]) -> None:
    values = depth = 0
    while collections := [each for each in level if isinstance(each, list | dict)]:
        level = [inner for each in collections for inner in (each.values() if isinstance(each, dict) else each)]
        values, depth = values + len(level), depth + 1
        check_size(source, depth, values)


def _check_limits(source: str | Path, text: str) -> None:
    """Count on the event stream: building a deep or alias-multiplied document could crash or hang."""
    values = 0
    open_nodes: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            values += 1
            anchored[event.anchor] = 1
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise InputError(source, f"the alias *{event.anchor} contains itself; remove it")
            values += anchored.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            anchored[anchor] = values - before
        check_size(source, len(open_nodes), values)


def check_size(source: str | Path, depth: int, values: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(source, f"is nested deeper than the limit of {MAX_DEPTH} levels; flatten it")
    if values > MAX_VALUES:
        raise InputError(source, f"expands to more than the limit of {MAX_VALUES:,} values; split it")
