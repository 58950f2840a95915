"""Fetching plain YAML files, and refusing one that is not whole, for which there may be no digest."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jsonpatch
import requests
import yaml

from harness.documents import MAX_BYTES
from harness.downloads.mirrors import MIRROR_VARIABLE, url_of
from harness.downloads.transfers import Transfer, open_session
from harness.errors import InputError
from harness.kube.manifests import objects_of, read_documents, read_objects
from harness.kube.objects import Obj, dig

_CRD = "CustomResourceDefinition"
_WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_KUSTOMIZATION = "kustomization.yaml"
_UNFIT = (LookupError, TypeError, ValueError, jsonpatch.JsonPatchException, jsonpatch.JsonPointerException)

Flaw = Callable[[str, list[Obj]], str | None]
"""Says what is wrong with the objects in the file of this name."""


def fetch(what: str, base: str, files: Mapping[str, str | None], ready: Path, flaw_of: Flaw) -> None:
    """`files` are names under the URL `base`, each with its sha256 if that is known."""
    (folder := Transfer(what, url_of(base), MIRROR_VARIABLE)).announce()
    with open_session() as session:
        for name, sha256 in files.items():
            transfer = _save(session, folder, name, sha256, ready / name)
            if not sha256 and (flaw := _flaw(ready / name, flaw_of)):
                raise _not_whole(transfer, flaw)


def fetch_webhooks(what: str, base: str, pinned: Mapping[str, str | None], target: Path) -> None:
    """controller-gen's `manifests.yaml` has no selectors: the JSON patches of the kustomization beside it add them."""
    (folder := Transfer(what, url_of(base), MIRROR_VARIABLE)).announce()
    with open_session() as session:

        def documents(name: str) -> list[Any]:
            transfer = _save(session, folder, name, pinned.get(name), target)
            try:
                return read_documents(target)
            except InputError:
                raise _not_whole(transfer, "it is not YAML") from None

        try:
            objects = _patched(documents)
        except (InputError, *_UNFIT):
            raise _not_whole(folder, f"its {_KUSTOMIZATION} has no JSON patches that fit manifests.yaml") from None
    if flaw := _webhooks_flaw(objects, [each["kind"] for each in objects]):
        raise _not_whole(folder, flaw)
    target.write_text(yaml.safe_dump_all(objects), "utf-8")


def install_flaw(_: str, objects: list[Obj]) -> str | None:
    """kustomize puts the webhooks last and sorts their fields, so a file that is cut lacks one or its `sideEffects`."""
    if not any(each["kind"] == _CRD and dig(each, "spec.group") == "kueue.x-k8s.io" for each in objects):
        return "it has none of Kueue's CRDs"
    return _webhooks_flaw(objects, _WEBHOOKS)


def crd_flaw(file: str, objects: list[Obj]) -> str | None:
    """controller-gen sorts fields too, so each version's `storage` follows its schema, which is most of the file."""
    group, _, plural = Path(file).stem.partition("_")
    if [(each["kind"], dig(each, "metadata.name")) for each in objects] != [(_CRD, f"{plural}.{group}")]:
        return f"it should hold only the CRD {plural}.{group}"
    versions = dig(objects[0], "spec.versions")
    if not _all_have(versions, "storage") or not any(each["storage"] is True for each in versions):
        return "the CRD's versions are not whole"
    return None


def _save(session: requests.Session, folder: Transfer, name: str, sha256: str | None, target: Path) -> Transfer:
    transfer = replace(folder, url=f"{folder.url}/{name}")
    with transfer.network_errors(), target.open("wb") as file:
        transfer.receive(session.get(transfer.url, stream=True), file, MAX_BYTES, sha256)
    return transfer


def _patched(documents: Callable[[str], list[Any]]) -> list[Obj]:
    by_kind = {each["kind"]: each for each in objects_of("manifests.yaml", documents("manifests.yaml"))}
    [kustomization] = documents(_KUSTOMIZATION)
    unpatched = set(by_kind)
    for patch in kustomization["patches"]:
        [operations], kind = documents(patch["path"]), patch["target"]["kind"]
        by_kind[kind] = jsonpatch.JsonPatch(operations).apply(by_kind[kind])
        unpatched.discard(kind)
    # Every release patches each of its configurations, so one that is left shows a kustomization that is cut.
    if unpatched or not by_kind:
        raise LookupError(unpatched)
    return list(by_kind.values())


def _webhooks_flaw(objects: list[Obj], kinds: Iterable[str]) -> str | None:
    for kind in kinds:
        if not any(each["kind"] == kind and _all_have(each.get("webhooks"), "sideEffects") for each in objects):
            return f"it has no whole {kind}"
    return None


def _not_whole(transfer: Transfer, flaw: str) -> Exception:
    return transfer.failure(f"the answer is cut short, or is another file ({flaw})", "Try again")


def _flaw(path: Path, flaw_of: Flaw) -> str | None:
    try:
        objects = read_objects(path)
    except InputError:
        return "it is not YAML of Kubernetes objects"
    return flaw_of(path.name, objects) or (None if path.read_bytes().endswith(b"\n") else "it ends in mid-line")


def _all_have(items: object, field: str) -> bool:
    return isinstance(items, list) and bool(items) and all(dig(each, field) is not None for each in items)
