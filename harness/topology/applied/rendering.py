"""Telling what an entry of `apply` is, and turning it into objects."""

from pathlib import Path

from harness.errors import InputError
from harness.kube.manifests import read_manifests
from harness.topology.applied import helm, kustomize
from harness.topology.applied.entries import CHART_FILE, Chart
from harness.topology.applied.kustomize import KUSTOMIZATION_FILES
from harness.topology.applied.parsing import cached_objects
from harness.topology.applied.written import Written, shown

_MARKERS = (*KUSTOMIZATION_FILES, CHART_FILE)


def render(entry: Path | Chart, kubernetes_version: str) -> list[Written]:
    """The entry's objects, in the order that its files or its tool give them. There is at least one."""
    if isinstance(entry, Chart):
        written = helm.template(entry, kubernetes_version)
        return _some(written, helm.name_of(entry), "check that its values turn a template on")
    path = entry.absolute()
    marker = _marker_of(path)
    if marker and marker.name in KUSTOMIZATION_FILES:
        return _some(kustomize.build(marker), shown(marker.parent), "list some under its `resources`")
    if marker or (path.suffix == ".tgz" and path.is_file()):
        return render(Chart(chart=marker or path), kubernetes_version)
    _refuse_mixed(path)
    return [Written(shown(file), obj) for file, obj in read_manifests([path], cached_objects)]


def _marker_of(path: Path) -> Path | None:
    """The file that makes it a kustomization or a chart."""
    candidates = [path / name for name in _MARKERS] if path.is_dir() else [path]
    return next((each for each in candidates if each.name in _MARKERS and each.is_file()), None)


def _refuse_mixed(path: Path) -> None:
    folders = {each.parent for each in path.rglob("*") if each.name in _MARKERS and each.is_file()}
    if outermost := sorted(each for each in folders if folders.isdisjoint(each.parents)):
        raise InputError(
            shown(path),
            "has kustomizations or charts below it, whose patches and templates are no objects; in its place, "
            f"list any plain files, and those that you want of {', '.join(map(shown, outermost))}",
        )


def _some(written: list[Written], entry: str, remedy: str) -> list[Written]:
    if not written:
        raise InputError(entry, f"gives no Kubernetes object; {remedy}, or remove the entry")
    return written
