"""Fetching plain YAML files, and refusing one that is not whole, for which there may be no digest."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from harness.documents import MAX_BYTES
from harness.downloads.mirrors import MIRROR_VARIABLE, url_of
from harness.downloads.transfers import Transfer, open_session
from harness.errors import InputError
from harness.kube.manifests import read_objects
from harness.kube.objects import Obj, dig

_CRD = "CustomResourceDefinition"
_WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

Flaw = Callable[[str, list[Obj]], str | None]
"""Says what is wrong with the objects in the file of this name."""


def fetch(what: str, base: str, files: Mapping[str, str | None], ready: Path, flaw_of: Flaw) -> None:
    """`files` are names under the URL `base`, each with its sha256 if that is known."""
    (folder := Transfer(what, url_of(base), MIRROR_VARIABLE)).announce()
    with open_session() as session:
        for name, sha256 in files.items():
            transfer = replace(folder, url=f"{folder.url}/{name}")
            with transfer.network_errors(), (ready / name).open("wb") as file:
                transfer.receive(session.get(transfer.url, stream=True), file, MAX_BYTES, sha256)
            if not sha256 and (flaw := _flaw(ready / name, flaw_of)):
                raise transfer.failure(f"the answer is cut short, or is another file ({flaw})", "Try again")


def install_flaw(_: str, objects: list[Obj]) -> str | None:
    """kustomize puts the webhooks last and sorts their fields, so a file that is cut lacks one or its `sideEffects`."""
    if not any(each["kind"] == _CRD and dig(each, "spec.group") == "kueue.x-k8s.io" for each in objects):
        return "it has none of Kueue's CRDs"
    for kind in _WEBHOOKS:
        if not any(each["kind"] == kind and _all_have(each.get("webhooks"), "sideEffects") for each in objects):
            return f"it has no whole {kind}"
    return None


def crd_flaw(file: str, objects: list[Obj]) -> str | None:
    """controller-gen sorts fields too, so each version's `storage` follows its schema, which is most of the file."""
    group, _, plural = Path(file).stem.partition("_")
    if [(each["kind"], dig(each, "metadata.name")) for each in objects] != [(_CRD, f"{plural}.{group}")]:
        return f"it should hold only the CRD {plural}.{group}"
    versions = dig(objects[0], "spec.versions")
    if not _all_have(versions, "storage") or not any(each["storage"] is True for each in versions):
        return "the CRD's versions are not whole"
    return None


def _flaw(path: Path, flaw_of: Flaw) -> str | None:
    try:
        objects = read_objects(path)
    except InputError:
        return "it is not YAML of Kubernetes objects"
    return flaw_of(path.name, objects) or (None if path.read_bytes().endswith(b"\n") else "it ends in mid-line")


def _all_have(items: object, field: str) -> bool:
    return isinstance(items, list) and bool(items) and all(dig(each, field) is not None for each in items)
