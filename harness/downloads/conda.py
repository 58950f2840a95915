"""Fetching one pinned conda-forge package into the user's cache."""

import asyncio
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.downloads.cache import cached
from harness.downloads.mirrors import without_login
from harness.errors import InfrastructureError
from harness.machine.capacity import free_megabytes
from harness.paths import CACHE_VARIABLE, cache_folder

CHANNEL_VARIABLE = "MKHARNESS_CHANNEL"
# Part of every folder's name: raise it when what a folder holds changes.
_FORMAT = 1
_OWN_ASSETS = "set KUBEBUILDER_ASSETS to a folder that holds etcd and kube-apiserver"


@dataclass(frozen=True)
class Pin:
    platform: str
    package: str
    version: str
    sha256: str
    part: str = ""
    """Tells apart the folders that hold different programs of one package."""

    @property
    def folder(self) -> Path:
        return cache_folder("binaries") / f"{_FORMAT}-{self.package}-{self.version}-{self.sha256[:12]}{self.part}"


def fetch(pin: Pin, programs: Sequence[str], *, otherwise: str = _OWN_ASSETS) -> Path:
    """The folder that holds `programs`, downloading them if need be. `otherwise` says how to do without."""
    return cached(pin.folder, lambda ready: _download(pin, programs, ready, otherwise))


def _download(pin: Pin, programs: Sequence[str], ready: Path, otherwise: str) -> None:
    why = "the cached copy is damaged" if pin.folder.exists() else "first use only"
    channel = os.environ.get(CHANNEL_VARIABLE) or "conda-forge"
    print(f"Fetching {pin.package} {pin.version} from {without_login(channel)} ({why})", file=sys.stderr)
    # In a thread, because the caller's own may already be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, _install(pin, channel, ready.parent, otherwise)).result()
    for name in programs:
        (ready.parent / "prefix" / "bin" / name).rename(ready / name)


async def _install(pin: Pin, channel: str, scratch: Path, otherwise: str) -> None:
    import rattler

    try:
        gateway = rattler.Gateway(cache_dir=scratch / "index")
        found = await gateway.query(
            [channel], [rattler.Subdir(pin.platform)], [f"{pin.package} =={pin.version}"], recursive=False
        )
        records = [each for each in found[0] if each.sha256 and each.sha256.hex() == pin.sha256]
        if not records:
            raise LookupError(f"no build has the pinned hash {pin.sha256}")
        # `install` checks the download against the record's hash, and draws the progress bar.
        await rattler.install(
            records[:1], scratch / "prefix", cache_dir=scratch / "packages", execute_link_scripts=False
        )
    except Exception as error:  # rattler's errors share no base class.
        raise InfrastructureError(
            without_login(f"cannot fetch {pin.package} {pin.version} from {channel}: {error}\n")
            + f"Check the network, and the room in {scratch.parent} ({free_megabytes(scratch)} MB are free; "
            f"{CACHE_VARIABLE} moves it), or set {CHANNEL_VARIABLE} to a mirror of conda-forge, or {otherwise}."
        ) from None
