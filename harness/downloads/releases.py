"""A Kueue release by its version, and the steps that an operator's release shares with it."""

import json
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.downloads.cache import cached
from harness.errors import InfrastructureError, InputError
from harness.paths import cache_folder
from harness.settings import is_version

if TYPE_CHECKING:
    from harness.downloads.operators import Operator

IMAGE = "registry.k8s.io/kueue/kueue"
RELEASES = "https://github.com/kubernetes-sigs/kueue/releases"
_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_MANAGER, _MANIFESTS, _MODULES = "manager", "manifests.yaml", "modules.json"
_BUILD = "build Kueue for this machine, and pass --kueue-binary"
# Part of every folder's name: raise it when what a folder holds changes.
_FORMAT = 1


@dataclass(frozen=True)
class Release:
    version: str
    """With its `v`."""
    binary: Path
    manifests: Path
    operators: tuple[Path, ...]
    """Files that hold only CRDs."""


@dataclass(frozen=True)
class Wanted:
    """A release that the user has asked for, with the words for its errors."""

    title: str
    version: str
    source: str
    releases: str
    """The page that lists the versions."""
    remedy: str
    """How to do without the download."""

    def program(self, image: str) -> tuple[Path, dict[str, list[str]]]:
        """The image's entrypoint, and its Go modules."""
        folder = _folder(f"{self.title.lower()}-{self.version}-{this_platform().replace('/', '-')}")
        cached(folder, partial(self._pull, image, Path(f"{folder}.layers")))
        return folder / _MANAGER, json.loads((folder / _MODULES).read_bytes())

    @contextmanager
    def must_exist(self) -> Iterator[None]:
        """Around a download whose absence means that there is no such release."""
        try:
            yield
        except InfrastructureError as error:
            if not _is_not_found(error):
                raise
            advice = f"check the version against {self.releases}, or {self.remedy}"
            raise InputError(self.source, f"{self.title} {self.version} was not found; {advice}.\n{error}") from None

    def _pull(self, image: str, layers: Path, ready: Path) -> None:
        from harness.downloads.build_info import modules_of
        from harness.downloads.pulling import UnusableImageError, pull_entrypoint

        try:
            with self.must_exist():
                pull_entrypoint(image, self.version, this_platform(), ready / _MANAGER, layers)
        except UnusableImageError as error:
            raise InputError(self.source, f"{error}; {self.remedy}") from None
        if not (modules := modules_of(ready / _MANAGER)):
            problem = f"the program in the image of {self.version} does not list its Go modules"
            raise InputError(self.source, f"{problem}; {self.remedy}")
        (ready / _MODULES).write_text(json.dumps(modules), "utf-8")


def this_platform() -> str:
    """As images name it, such as `linux/amd64`."""
    machine = platform.machine().lower()
    return f"{platform.system().lower()}/{_GO_ARCHITECTURES.get(machine, machine)}"


def kueue_release(version: str, source: str) -> Release:
    """Fetches the parts that the cache lacks. `source` is where the version was written, for errors."""
    from harness.downloads.operators import BY_HAND, operators_of

    version = with_v(version, source, "Kueue", "v0.19.2")
    wanted = Wanted("Kueue", version, source, RELEASES, _BUILD)
    # The manifests come first, since they are the cheapest way to learn that there is no such release.
    with wanted.must_exist():
        manifests = cached_part(f"kueue-{version}-manifests", partial(_fetch_manifests, version))
    binary, modules = wanted.program(IMAGE)
    crds: tuple[Path, ...] = ()
    for operator in operators_of(modules, source):
        try:
            crds += files_of([operator])
        except InfrastructureError as error:
            if not _is_not_found(error):
                raise
            raise InfrastructureError(f"{error} If {operator.name} has moved the file, {BY_HAND}.") from None
    return Release(version, binary, manifests / _MANIFESTS, crds)


def with_v(version: str, source: str, title: str, example: str) -> str:
    if not is_version(version):
        raise InputError(source, f"{version!r:.80} is not a version; name a release of {title}, such as {example}")
    return f"v{version.removeprefix('v')}"


def files_of(parts: Iterable["Operator"]) -> tuple[Path, ...]:
    """Fetches those that the cache lacks."""
    filled = [(cached_part(each.key, each.fetch), each.results) for each in parts]
    return tuple(folder / name for folder, names in filled for name in names)


def cached_part(name: str, fetch: Callable[[Path], None]) -> Path:
    return cached(_folder(name), fetch)


def _folder(name: str) -> Path:
    return cache_folder("releases") / f"{_FORMAT}-{name}"


def _fetch_manifests(version: str, ready: Path) -> None:
    from harness.downloads import yaml_files

    base = f"{RELEASES}/download/{version}"
    yaml_files.fetch(f"the manifests of Kueue {version}", base, {_MANIFESTS: None}, ready, yaml_files.install_flaw)


def _is_not_found(error: InfrastructureError) -> bool:
    """Asked only after a failure, so that a cached release imports no HTTP client."""
    from harness.downloads.transfers import NotFoundError

    return isinstance(error, NotFoundError)
