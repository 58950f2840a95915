"""Reading the YAML that users write. This is the only place that does."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from harness.errors import InputError
from harness.kube.objects import Obj

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 2_000_000
_SUFFIXES = (".yaml", ".yml", ".json")
_YAML_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """Yields JSON data only, and refuses a repeated key, which would silently lose a value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_YAML_TAG}merge":
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice; remove one, or start a new document with ---"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = f"{_YAML_TAG}str"
        return super().construct_mapping(node, deep)


for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"{_YAML_TAG}{_tag}", lambda _, node: node.value)


def read_bytes(path: Path) -> bytes:
    """A user's file, refused if it is missing or over the size limit."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror}); check the path") from None
    if len(data) > MAX_BYTES:
        raise InputError(path, f"is larger than the limit of {MAX_BYTES // 2**20} MiB; split it")
    return data


def read_documents(path: Path) -> list[Any]:
    """Every document in the file that is not empty."""
    data = read_bytes(path)
    try:
        _check_limits(path, data)
        return [document for document in yaml.load_all(data, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(path, f"invalid YAML: {error.problem}", field=line) from None
    except yaml.YAMLError:
        raise InputError(path, "is not text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(path, f"invalid YAML: {error}; put the value in quotes") from None


def read_mapping(path: Path) -> Obj:
    """A file that holds exactly one document, which is a mapping."""
    documents = read_documents(path)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(path, "must hold exactly one YAML document, made of `field: value` lines")
    return documents[0]


def read_objects(path: Path) -> list[Obj]:
    """The Kubernetes objects in a file, with any `kind: List` opened up."""
    return [
        obj
        for number, document in enumerate(read_documents(path), start=1)
        for obj in _objects_in(path, document, f"document {number}")
    ]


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


def _objects_in(path: Path, document: Any, place: str) -> Iterator[Obj]:
    if not isinstance(document, dict):
        raise InputError(path, "is not a Kubernetes object; it needs apiVersion and kind", field=place)
    if str(document.get("kind")).endswith("List") and isinstance(document.get("items") or [], list):
        for index, item in enumerate(document.get("items") or []):
            yield from _objects_in(path, item, f"{place}, items[{index}]")
        return
    for field in ("apiVersion", "kind"):
        if not isinstance(document.get(field), str):
            raise InputError(path, f"has no `{field}`; add it", field=place)
    if not isinstance(document.get("metadata", {}), dict):
        raise InputError(path, "`metadata` must be a mapping with a `name`", field=place)
    yield document


def _check_limits(path: Path, data: bytes) -> None:
    """Count on the event stream: building a deep or alias-multiplied document could crash or hang."""
    values = 0
    open_nodes: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            values += 1
            anchored[event.anchor] = 1
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise InputError(path, f"the alias *{event.anchor} contains itself; remove it")
            values += anchored.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            anchored[anchor] = values - before
        if len(open_nodes) > MAX_DEPTH:
            raise InputError(path, f"is nested deeper than the limit of {MAX_DEPTH} levels; flatten it")
        if values > MAX_VALUES:
            raise InputError(path, f"expands to more than the limit of {MAX_VALUES:,} values; split it")
