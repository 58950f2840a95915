"""What the jobs in some files would take, worked out with no cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.jobs.defaults import LIMIT_RANGE, RUNTIME_CLASS, with_defaults
from harness.jobs.kind import Component, JobKind, MissingDependencyError
from harness.jobs.manifest_mistakes import checked, explained, read_components
from harness.jobs.registry import Kinds
from harness.jobs.usage import Amounts, format_amounts, total
from harness.kube.manifests import items_of, manifest_files, read_documents
from harness.kube.objects import Obj, dig
from harness.kube.resources import Resource, group_of


@dataclass(frozen=True)
class Demand:
    """What one job would take."""

    kind: JobKind
    name: str
    components: list[Component]

    @property
    def total(self) -> Amounts:
        return total(each.total for each in self.components)

    def as_json(self) -> Obj:
        parts = [
            {"name": each.name, "count": each.count, "total": format_amounts(each.total)} for each in self.components
        ]
        return {
            "kind": self.kind.resource.kind,
            "name": self.name,
            "components": parts,
            "total": format_amounts(self.total),
        }


@dataclass
class Survey:
    demands: list[Demand] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    jobless: list[Path] = field(default_factory=list)
    """The files that hold no job, and nothing that a job has used."""


class Files:
    """Objects from files, in the place of a cluster. One with no namespace is in whichever is asked for."""

    def __init__(self, objects: Iterable[tuple[Path, Obj]]) -> None:
        self.used: set[Path] = set()
        self._index: dict[tuple[str, str, str | None], list[tuple[Path, Obj]]] = {}
        for path, obj in objects:
            for name in (None, _name(obj)) if _name(obj) else ():
                self._index.setdefault((group_of(obj["apiVersion"]), obj["kind"], name), []).append((path, obj))

    def find(self, kind: Resource, name: str, namespace: str | None = None, /) -> Obj | None:
        return next(iter(self.all(kind, namespace, name)), None)

    def all(self, kind: Resource, namespace: str | None, name: str | None = None) -> list[Obj]:
        """Of two with one name the later counts, as it would if the files were applied in order."""
        found = {}
        for path, obj in self._index.get((kind.group, kind.kind, name), []):
            own = dig(obj, "metadata.namespace") if kind.namespaced else None
            if not own or not namespace or own == namespace:
                found[_name(obj)] = path, obj
        self.used |= {path for path, _ in found.values()}
        return [_checked_in(path, obj) for path, obj in found.values()]


def survey(paths: Iterable[Path], kinds: Kinds) -> Survey:
    """It goes on after a mistake, so that all of them can be shown at once."""
    result, objects, readable = Survey(), [], []
    for path in dict.fromkeys(manifest_files(paths)):
        try:
            objects += [(path, obj) for obj in _objects(path, read_documents(path), kinds)]
            readable.append(path)
        except InputError as error:
            result.errors.append(error)
    files = Files(objects)
    for path, job in objects:
        try:
            with explained():  # Whether a Pod or its like is a job depends on its fields.
                kind = kinds.of(job)
            if kind is None:
                continue
            result.demands.append(_demand(kind, job, files))
        except MissingDependencyError as error:
            result.errors.append(InputError(path, f"{error}; give the file that holds it too", field=_title(job)))
        except ValueError as error:
            result.errors.append(InputError(path, str(error), field=_title(job)))
        files.used.add(path)
    result.jobless = [path for path in readable if path not in files.used]
    return result


def _demand(kind: JobKind, job: Obj, files: Files) -> Demand:
    if not _name(job):
        raise ValueError("metadata.name: is missing; add it")
    namespace = dig(job, "metadata.namespace")
    with explained():
        if not kind.is_queueable(job):
            return Demand(kind, _name(job), [])
        components = []
        for each in read_components(kind, job, files):
            runtime_classes = files.all(RUNTIME_CLASS, None, str(dig(each.template, "spec.runtimeClassName", "")))
            template = with_defaults(each.template, runtime_classes, files.all(LIMIT_RANGE, namespace))
            components.append(replace(each, template=template))
            _ = components[-1].total
    return Demand(kind, _name(job), components)


def _objects(path: Path, documents: list[Any], kinds: Kinds) -> Iterator[Obj]:
    """Whatever is not a Kubernetes object is passed over, unless it was plainly meant to be a job."""
    for document in documents:
        kind = dig(document, "kind")
        if isinstance(document, list):
            yield from _objects(path, document, kinds)
        elif not isinstance(kind, str):
            continue
        elif (items := items_of(document)) is not None:
            yield from _objects(path, items, kinds)
        elif isinstance(document.get("apiVersion"), str):
            yield document
        elif meant := next((each for each in kinds if each.resource.kind == kind), None):
            raise InputError(path, f"has no `apiVersion`; add {meant.resource.api_version}", field=_title(document))


def _checked_in(path: Path, obj: Obj) -> Obj:
    try:
        return checked(obj)
    except ValueError as error:
        raise ValueError(f"its {_title(obj)} in {path}: {error}") from None


def _name(obj: Obj) -> str:
    return str(dig(obj, "metadata.name") or dig(obj, "metadata.generateName", ""))


def _title(obj: Obj) -> str:
    return f"{obj['kind']} {_name(obj)}".strip()
