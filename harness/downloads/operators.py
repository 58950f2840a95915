"""Where the operators keep their CRDs, webhooks and images. The table is `clusters/operators.toml`."""

import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.paths import clusters_folder

_MAJOR = re.compile(r"/v\d+$")
_FORK = re.compile(r"github\.com/(\w[\w-]*/\w[\w.-]*)(/.*)?")
# Go writes a commit as a pseudo-version, such as v2.2.1-0.20260515134202-448c432a7073.
_REF = re.compile(r"(?:v[\w.-]+[.-]\d{14}-(?P<commit>[0-9a-f]{12})|(?P<tag>v\d[\w.-]*))(?:\+incompatible)?")
BY_HAND = "pass --kueue-binary, and the manifests and CRDs with --fleet-manifests"
_WEBHOOKS = "webhooks.yaml"


@dataclass(frozen=True)
class Operator:
    """An operator's CRDs at one tag or commit."""

    name: str
    ref: str
    """A tag or a commit."""
    url: str
    """Of the folder."""
    files: Mapping[str, str | None]
    """Each with its sha256, if that is pinned."""

    @property
    def key(self) -> str:
        """Its name in the cache, which releases share. A change to the table makes a new one."""
        return f"{self.name}-{self.ref}-{hashlib.sha256(repr((self.url, self.files)).encode()).hexdigest()[:12]}"

    @property
    def results(self) -> tuple[str, ...]:
        """The files that `fetch` leaves."""
        return tuple(self.files)

    def fetch(self, ready: Path) -> None:
        from harness.downloads import yaml_files

        yaml_files.fetch(f"the CRDs of {self.name} {self.ref}", self.url, self.files, ready, yaml_files.crd_flaw)


class Webhooks(Operator):
    """Its webhook configurations. `files` has only those that are pinned, since a kustomization names the patches."""

    @property
    def results(self) -> tuple[str, ...]:
        return (_WEBHOOKS,)

    def fetch(self, ready: Path) -> None:
        from harness.downloads.yaml_files import fetch_webhooks

        fetch_webhooks(f"the webhooks of {self.name} {self.ref}", self.url, self.files, ready / _WEBHOOKS)


@dataclass(frozen=True)
class Runnable:
    """An operator whose image is in the table."""

    title: str
    image: str
    releases: str
    example: str
    """A version, for errors."""

    def parts(self, tag: str) -> Iterator[Operator]:
        entry = _table()[self.title]
        yield _crds(self.title, entry, entry["repository"], tag, entry["sha256"].get(tag))
        if webhooks := entry.get("webhooks"):
            url = _url(entry["repository"], tag, webhooks["folder"])
            yield Webhooks(self.title, tag, url, webhooks["sha256"].get(tag, {}))

    def needs(self, modules: Mapping[str, Sequence[str]], source: str, remedy: str) -> Iterator[Operator]:
        """The other operators' CRDs without which it does not start, at the versions that it was built against."""
        table = _table()
        for name in table[self.title].get("needs", ()):
            its = {key: each for key, each in modules.items() if _MAJOR.sub("", key) == table[name]["module"]}
            if not its:
                raise InputError(source, f"this {self.title} does not say which {name} it was built against; {remedy}")
            yield from operators_of(its, source, self.title, remedy)


def runnable(name: str, source: str) -> Runnable:
    known = {title.lower(): (title, entry) for title, entry in _table().items() if "image" in entry}
    if name not in known:
        raise InputError(source, f"{name!r:.80} is not an operator that can be fetched; use one of {', '.join(known)}")
    title, entry = known[name]
    return Runnable(title, entry["image"], f"https://github.com/{entry['repository']}/releases", [*entry["sha256"]][-1])


def operators_of(
    modules: Mapping[str, Sequence[str]], source: str, program: str = "Kueue", remedy: str = BY_HAND
) -> Iterator[Operator]:
    """`modules` is as `modules_of` gives it for `program`. An operator that is not among them is left out."""
    used = {_MAJOR.sub("", name): each for name, each in modules.items()}
    for name, entry in _table().items():
        if entry["module"] not in used:
            continue
        module, version = used[entry["module"]]
        is_upstream = _MAJOR.sub("", module) == entry["module"]
        fork = _FORK.fullmatch(module)
        repository = entry["repository"] if is_upstream else fork and fork[1]
        if not repository or not (found := _REF.fullmatch(version)):
            problem = f"this {program} has its {name} from {module} {version}, which is no tag or commit on GitHub"
            raise InputError(source, f"{problem}; {remedy}")
        ref = found["commit"] or found["tag"]
        yield _crds(name, entry, repository, ref, entry["sha256"].get(ref) if is_upstream else None)


def _table() -> dict[str, Any]:
    return tomllib.loads((clusters_folder() / "operators.toml").read_text("utf-8"))


def _crds(name: str, entry: Mapping[str, Any], repository: str, ref: str, digests: list[str] | None) -> Operator:
    files = dict(zip(entry["files"], digests, strict=True)) if digests else dict.fromkeys(entry["files"])
    return Operator(name, ref, _url(repository, ref, entry["folder"]), files)


def _url(repository: str, ref: str, folder: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{ref}/{folder}"
