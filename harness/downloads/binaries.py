"""Choosing the etcd and Kubernetes programs that a run uses."""

import os
import platform
import subprocess
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.downloads.conda import Pin, fetch
from harness.errors import InfrastructureError, InputError, UnavailableError
from harness.paths import clusters_folder

ASSETS_VARIABLE = "KUBEBUILDER_ASSETS"
APISERVER = "kube-apiserver"
CONTROLLER_MANAGER = "kube-controller-manager"
SCHEDULER = "kube-scheduler"


@dataclass(frozen=True)
class Binaries:
    etcd: Path
    apiserver: Path
    controller_manager: Path | None
    kubernetes_version: str
    source: str = ASSETS_VARIABLE
    """What chose them, if they are not the pinned ones."""

    def require_controller_manager(self) -> None:
        if self.controller_manager is None:
            raise UnavailableError(
                f"needs the garbage collector or TTL controller, and {self.source} has no {CONTROLLER_MANAGER}; "
                f"add that program, or leave {self.source} unset to use the pinned ones"
            )


@dataclass(frozen=True)
class PodPrograms:
    """They run for each test, on this machine whatever the backend."""

    scheduler: Path
    controller_manager: Path
    version: str


def resolve_binaries(kubernetes: str | None = None) -> Binaries:
    """An explicit version wins over KUBEBUILDER_ASSETS, which wins over the default version."""
    if assets := assets_folder(kubernetes):
        return _from_assets(assets)
    etcd_pin, server_pin = pins(kubernetes)
    etcd = fetch(etcd_pin, ["etcd"])
    server = fetch(server_pin, [APISERVER, CONTROLLER_MANAGER])
    return Binaries(etcd / "etcd", server / APISERVER, server / CONTROLLER_MANAGER, server_pin.version)


def pod_programs(kubernetes: str | None = None) -> PodPrograms:
    """The scheduler has a folder of its own in the cache, so that a run without pods never keeps it."""
    binaries = resolve_binaries(kubernetes)
    folder = assets_folder(kubernetes) or fetch(replace(pins(kubernetes)[1], part="-scheduler"), [SCHEDULER])
    if not binaries.controller_manager or not os.access(folder / SCHEDULER, os.X_OK):
        raise UnavailableError(
            f"needs pods, and {ASSETS_VARIABLE} lacks {SCHEDULER} or {CONTROLLER_MANAGER}; "
            f"add them, or leave {ASSETS_VARIABLE} unset to use the pinned ones"
        )
    return PodPrograms(folder / SCHEDULER, binaries.controller_manager, binaries.kubernetes_version)


def kubernetes_version(kubernetes: str | None = None) -> str:
    """The version that `resolve_binaries` would give, without fetching anything."""
    if assets := assets_folder(kubernetes):
        return _from_assets(assets).kubernetes_version
    return pins(kubernetes)[1].version


def pins(kubernetes: str | None = None) -> tuple[Pin, Pin]:
    """The etcd and Kubernetes packages for this machine."""
    table, machine = pin_table(), this_machine()
    if machine not in table:
        raise InfrastructureError(
            f"no control-plane binaries are pinned for {machine}. Set {ASSETS_VARIABLE} to a folder that "
            f"holds etcd, {APISERVER} and, for the tests that need it, {CONTROLLER_MANAGER}."
        )
    servers = table[machine]["kubernetes"]
    wanted = (kubernetes or table["default"]).removeprefix("v")
    for minor, entry in servers.items():
        if wanted in (minor, entry["version"]):
            return Pin(machine, **table[machine]["etcd"]), Pin(machine, **entry)
    raise InputError("--fleet-kubernetes", f"{kubernetes!r} is not pinned; choose from {', '.join(servers)}")


def pin_table() -> dict[str, Any]:
    return tomllib.loads((clusters_folder() / "binaries.toml").read_text("utf-8"))


def this_machine() -> str:
    """As `pin_table` names it."""
    return f"{platform.system()}-{platform.machine()}".lower().replace("x86_64", "64")


def assets_folder(kubernetes: str | None) -> Path | None:
    assets = os.environ.get(ASSETS_VARIABLE)
    return Path(assets).absolute() if assets and not kubernetes else None


def _from_assets(folder: Path) -> Binaries:
    for name in ("etcd", APISERVER):
        if not os.access(folder / name, os.X_OK):
            raise InputError(ASSETS_VARIABLE, f"{folder} has no executable {name}; correct it or unset it")
    try:
        answer = subprocess.run([folder / APISERVER, "--version"], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(ASSETS_VARIABLE, f"{APISERVER} does not run: {error}; correct it or unset it") from None
    manager = folder / CONTROLLER_MANAGER
    version = answer.stdout.strip().removeprefix("Kubernetes v") or "unknown"
    return Binaries(folder / "etcd", folder / APISERVER, manager if manager.exists() else None, version)
