"""A Kueue release by its version: the manager, its manifests, and the CRDs of the operators that it was built with."""

import json
import platform
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.downloads.cache import cached
from harness.errors import InputError
from harness.paths import cache_folder
from harness.settings import is_version

IMAGE = "registry.k8s.io/kueue/kueue"
RELEASES = "https://github.com/kubernetes-sigs/kueue/releases"
_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_MANAGER, _MANIFESTS, _MODULES = "manager", "manifests.yaml", "modules.json"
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


def this_platform() -> str:
    """As images name it, such as `linux/amd64`."""
    machine = platform.machine().lower()
    return f"{platform.system().lower()}/{_GO_ARCHITECTURES.get(machine, machine)}"


def kueue_release(version: str, source: str) -> Release:
    """Fetches the parts that the cache lacks. `source` is where the version was written, for errors."""
    from harness.downloads.operators import operators_of

    if not is_version(version):
        raise InputError(source, f"{version!r:.80} is not a version; name a release of Kueue, such as v0.19.2")
    version = f"v{version.removeprefix('v')}"
    root = cache_folder("releases")
    # The manifests come first, since they are the cheapest way to learn that there is no such release.
    manifests = cached(root / f"{_FORMAT}-kueue-{version}-manifests", partial(_fetch_manifests, version, source))
    folder = root / f"{_FORMAT}-kueue-{version}-{this_platform().replace('/', '-')}"
    manager = cached(folder, partial(_fetch_manager, version, source, Path(f"{folder}.layers")))
    crds: list[Path] = []
    for operator in operators_of(json.loads((manager / _MODULES).read_bytes()), source):
        filled = cached(root / f"{_FORMAT}-{operator.key}", operator.fetch)
        crds += [filled / name for name in operator.files]
    return Release(version, manager / _MANAGER, manifests / _MANIFESTS, tuple(crds))


def _fetch_manifests(version: str, source: str, ready: Path) -> None:
    from harness.downloads import yaml_files
    from harness.downloads.transfers import NotFoundError

    base = f"{RELEASES}/download/{version}"
    try:
        yaml_files.fetch(f"the manifests of Kueue {version}", base, {_MANIFESTS: None}, ready, yaml_files.install_flaw)
    except NotFoundError as error:
        raise _unknown(version, source, error) from None


def _fetch_manager(version: str, source: str, layers: Path, ready: Path) -> None:
    from harness.downloads.build_info import modules_of
    from harness.downloads.pulling import UnusableImageError, pull_entrypoint
    from harness.downloads.transfers import NotFoundError

    remedy = "build Kueue for this machine, and pass --kueue-binary"
    try:
        pull_entrypoint(IMAGE, version, this_platform(), ready / _MANAGER, layers)
    except NotFoundError as error:
        raise _unknown(version, source, error) from None
    except UnusableImageError as error:
        raise InputError(source, f"{error}; {remedy}") from None
    if not (modules := modules_of(ready / _MANAGER)):
        raise InputError(source, f"the program in the image of {version} does not list its Go modules; {remedy}")
    (ready / _MODULES).write_text(json.dumps(modules), "utf-8")


def _unknown(version: str, source: str, error: Exception) -> InputError:
    return InputError(source, f"Kueue {version} was not found; check the version against {RELEASES}.\n{error}")
