"""Building a kustomization, and finding the file that each object came from."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.documents import read_bytes
from harness.downloads.mirrors import without_login
from harness.errors import InputError
from harness.kube.manifests import parse_mapping, read_documents
from harness.kube.objects import Obj, dig
from harness.topology.applied.parsing import objects_in_text
from harness.topology.applied.running import Runner, running
from harness.topology.applied.written import Written, shown

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_ORIGIN = "config.kubernetes.io/origin"
_OTHER_LINE_ENDS = re.compile(rb"\r---|\n\0-\0-\0-")  # Old Macs', and any in UTF-16.
_REMEDY = "correct the kustomization, or the file that the message names"
_BY_HAND = "list a file with the output of your own `kustomize build` instead"
_HINTS = {
    # kustomize would unpack each chart beside the kustomization, and pass by the cache and the mirrors.
    "--enable-helm": "`helmCharts` is not supported: list each chart in `apply`, as {chart: ..., values: [...]}",
    "plugins disabled": f"plugins are never run: {_BY_HAND}",
    "is not in or below": f"give the files outside its folder a kustomization of their own, or {_BY_HAND}",
}


def build(kustomization: Path) -> list[Written]:
    """The objects are those of a plain build. Origins come from a second one, since asking for them changes it."""
    folder = kustomization.parent
    with running("kustomize", shown(folder)) as kustomize, ThreadPoolExecutor(1) as thread:
        meanwhile = thread.submit(_origins, kustomize, folder)
        output = kustomize.output("build", folder, remedy=_REMEDY, hints=_HINTS)
        objects = objects_in_text(f"{shown(folder)} (as built)", output)
        origins = meanwhile.result()
    for file in dict.fromkeys(origins.values()):
        _refuse_unsplit(Path(file))
    files = [origins.get(_identity(obj), shown(kustomization)) for obj in objects]
    return [Written(f"{file} (through {shown(folder)})", obj) for file, obj in zip(files, objects, strict=True)]


def _refuse_unsplit(path: Path) -> None:
    """kustomize splits documents by their bytes. Where that finds no `---`, it keeps the first and says nothing."""
    if path.is_file() and _OTHER_LINE_ENDS.search(read_bytes(path)) and len(read_documents(path)) > 1:
        problem = "kustomize would drop documents of this file; save it as UTF-8, with LF or CRLF line ends"
        raise InputError(shown(path), problem)


def _origins(kustomize: Runner, folder: Path) -> dict[str, str]:
    (wrapper := kustomize.scratch / "wrapper").mkdir()
    # kustomize refuses an absolute path to a folder.
    content = {"resources": [os.path.relpath(folder.resolve(), wrapper)], "buildMetadata": ["originAnnotations"]}
    (wrapper / KUSTOMIZATION_FILES[0]).write_text(json.dumps(content, ensure_ascii=False), "utf-8")
    try:
        objects = objects_in_text(kustomize.entry, kustomize.output("build", wrapper, remedy=_REMEDY))
        return {_identity(obj): file for obj in objects if (file := _file_of(obj, wrapper))}
    except InputError:
        return {}  # A Component builds alone, but not as a resource. Only the names of the files are lost.


def _file_of(obj: Obj, wrapper: Path) -> str | None:
    if not (annotation := dig(obj, "metadata.annotations", {}).get(_ORIGIN)):
        return None
    origin = parse_mapping(_ORIGIN, annotation)
    path = str(origin.get("path") or origin.get("configuredIn") or "")
    if repository := origin.get("repo"):
        return without_login(f"{repository}//{path}")
    # For a file that was downloaded, kustomize joins the URL to the folder as if it were a path.
    if url := re.search(r"(?:^|/)(https?):/+(.*)", path):
        return without_login(f"{url[1]}://{url[2]}")
    return shown(Path(os.path.normpath(wrapper / path))) if path else None


def _identity(obj: Obj) -> str:
    return repr([obj["apiVersion"], obj["kind"], dig(obj, "metadata.namespace"), dig(obj, "metadata.name")])
