"""The page that lists a run's failures, grouped by cause."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from harness.bundles.bundle import TIMELINE, Bundle
from harness.bundles.page.rendering import render

INDEX = "index.html"
_OBJECT = re.compile(r"\b[A-Z]\w+ [\w.#-]+/[\w.#-]+")


class Entry(NamedTuple):
    test: str
    headline: str
    cause: str
    """Equal for failures that are listed together."""
    bundle: Bundle | None = None


def entry_of(bundle: Bundle) -> Entry:
    """A signature ends with the message's gist, or with the innermost statement of an assertion."""
    manifest = bundle.manifest
    gist = manifest.failure.signature.rpartition(" | ")[2].partition(": {")[0] if manifest.failure else ""
    workers = "|".join(re.sub(r"\d+", "#", re.escape(each)) for each in manifest.clusters[1:])
    cause = re.sub(rf"\b(?:{workers})(?![\w-])", "a worker", _OBJECT.sub("an object", gist))
    return Entry(manifest.test or bundle.folder.name, bundle.headline, cause, bundle)


def write_index(folder: Path, entries: Iterable[Entry]) -> Path:
    groups: dict[str, list[tuple[Entry, str]]] = {}
    for entry in entries:
        link = quote(os.path.relpath(entry.bundle.folder / TIMELINE, folder)) if entry.bundle else ""
        groups.setdefault(entry.cause, []).append((entry, link and f"./{link}"))
    render(INDEX, folder / INDEX, groups=sorted(groups.values(), key=len, reverse=True))
    return folder / INDEX
