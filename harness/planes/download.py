"""Fetching one pinned conda-forge package into the user's cache."""

import asyncio
import json
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InfrastructureError
from harness.locations import CACHE_VARIABLE, cache_folder

_CHANNEL = "conda-forge"
_SIZES = "sizes.json"


@dataclass(frozen=True)
class Pin:
    platform: str
    package: str
    version: str
    sha256: str

    @property
    def folder(self) -> Path:
        return cache_folder("binaries") / f"{self.package}-{self.version}-{self.sha256[:12]}"


def is_fetched(pin: Pin) -> bool:
    """Whether every program is in the cache at the size it had when its hash was checked."""
    try:
        sizes = json.loads((pin.folder / _SIZES).read_bytes())
        return all((pin.folder / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def fetch(pin: Pin, programs: Sequence[str]) -> Path:
    """The folder that holds `programs`, downloading them unless they are there already."""
    if is_fetched(pin):
        return pin.folder
    from filelock import FileLock

    try:
        with FileLock(f"{pin.folder}.lock"):
            if not is_fetched(pin):
                _download(pin, programs)
    except OSError as error:
        raise InfrastructureError(
            f"cannot store {pin.package} in {pin.folder.parent}: {error.strerror or error}. "
            f"Free some room, or set {CACHE_VARIABLE} to a folder that you can write to."
        ) from None
    return pin.folder


def _download(pin: Pin, programs: Sequence[str]) -> None:
    # The lock makes this name ours, so whatever is there was left by a download that was killed.
    scratch = Path(f"{pin.folder}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    ready = scratch / "ready"
    ready.mkdir(parents=True)
    print(f"Fetching {pin.package} {pin.version} from {_CHANNEL} (first use only)", file=sys.stderr)
    try:
        # In a thread, because the caller's own may already be running an event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _install(pin, scratch)).result()
        for name in programs:
            (scratch / "prefix" / "bin" / name).rename(ready / name)
        (ready / _SIZES).write_text(json.dumps({name: (ready / name).stat().st_size for name in programs}))
        shutil.rmtree(pin.folder, ignore_errors=True)
        ready.rename(pin.folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


async def _install(pin: Pin, scratch: Path) -> None:
    import rattler

    try:
        gateway = rattler.Gateway(cache_dir=scratch / "index")
        found = await gateway.query(
            [_CHANNEL], [rattler.Subdir(pin.platform)], [f"{pin.package} =={pin.version}"], recursive=False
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
            f"cannot fetch {pin.package} {pin.version} from {_CHANNEL}: {error}\n"
            "Check the network and the free disk space, or set KUBEBUILDER_ASSETS to a folder "
            "that holds etcd and kube-apiserver."
        ) from None
