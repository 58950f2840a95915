"""Whether this machine can run control planes."""

import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.downloads.binaries import assets_folder, pins, resolve_binaries
from harness.downloads.cache import is_intact
from harness.errors import HarnessError, InfrastructureError
from harness.machine.capacity import GIB_PER_WORKER, MEGABYTES_PER_PLANE, capacity, free_megabytes, require_disk_space
from harness.paths import CACHE_VARIABLE, cache_folder, writing_to_cache

_CLUSTERS = 3
_MEGABYTES_TO_FETCH = 1000
_FILES_PER_WORKER = 1024
_THREADS_PER_WORKER = 400


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAIL"]
    text: str


def check_machine(kubernetes: str | None, *, fetch: bool) -> Iterator[tuple[str, Finding]]:
    checks: dict[str, Callable[[], Finding]] = {
        "binaries": lambda: _binaries(kubernetes, fetch),
        "cache": _cache,
        "disk": _disk,
        "memory": _memory,
        "limits": _limits,
        "docker": _docker,
    }
    for subject, check in checks.items():
        try:
            yield subject, check()
        except HarnessError as error:
            yield subject, Finding("FAIL", str(error))


def _binaries(kubernetes: str | None, fetch: bool) -> Finding:
    if not fetch and not assets_folder(kubernetes):
        for pin in pins(kubernetes):
            if not is_intact(pin.folder):
                state = "damaged" if pin.folder.exists() else "not downloaded yet"
                remedy = "The next run fetches it, as does `mkharness doctor --fetch`."
                return Finding("note", f"{pin.package} {pin.version} is {state}. {remedy}")
    found = resolve_binaries(kubernetes)
    for program in filter(None, (found.etcd, found.apiserver, found.controller_manager)):
        try:
            subprocess.run([program, "--version"], env={}, capture_output=True, check=True, timeout=60)
        except (OSError, subprocess.SubprocessError) as error:
            remedy = f"Set {CACHE_VARIABLE} to a disk that is not mounted noexec, or use builds for this machine."
            return Finding("FAIL", f"{program} does not run: {error}. {remedy}")
    where = f"Kubernetes {found.kubernetes_version} in {found.apiserver.parent}"
    if not found.controller_manager:
        return Finding("note", f"{where} has no kube-controller-manager, so some tests skip. Unset KUBEBUILDER_ASSETS.")
    return Finding("ok", where)


def _cache() -> Finding:
    folder = cache_folder("states").parent
    with writing_to_cache(folder), tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(b"room")
    if (free := free_megabytes(folder)) < _MEGABYTES_TO_FETCH:
        remedy = f"Free some room, or set {CACHE_VARIABLE}."
        return Finding("note", f"{folder} has {free} MB free, and a download needs {_MEGABYTES_TO_FETCH}. {remedy}")
    return Finding("ok", f"{folder} can be written to, and has {free} MB free")


def _disk() -> Finding:
    try:
        folder = Path(tempfile.gettempdir())
    except OSError as error:
        return Finding("FAIL", f"{error.strerror}. Set TMPDIR to a folder that you can write to.")
    require_disk_space(folder, _CLUSTERS * MEGABYTES_PER_PLANE)
    return Finding("ok", f"{folder} has {free_megabytes(folder)} MB free, and each cluster needs {MEGABYTES_PER_PLANE}")


def _memory() -> Finding:
    found = capacity()
    has = f"{found.free_gib:.1f} GiB free and {found.cores} cores"
    if found.free_gib < GIB_PER_WORKER:
        return Finding("FAIL", f"{has}, and a fleet needs {GIB_PER_WORKER} GiB. Close something, or add memory.")
    upstream = found.workers(upstream_crds=True)
    return Finding("ok", f"{has}: `-n auto` is {found.workers()}, or {upstream} with --fleet-manifests")


def _limits() -> Finding:
    for limit, what, flag, needed in (
        (resource.RLIMIT_NOFILE, "open files", "-n", _FILES_PER_WORKER),
        (resource.RLIMIT_NPROC, "processes and threads", "-u", _THREADS_PER_WORKER * capacity().workers()),
    ):
        allowed = resource.getrlimit(limit)[0]
        if allowed != resource.RLIM_INFINITY and allowed < needed:
            return Finding("FAIL", f"only {allowed} {what} are allowed. Run `ulimit {flag} {4 * needed}` first.")
    return Finding("ok", "enough open files, processes and threads are allowed")


def _docker() -> Finding:
    from harness.machine.docker_engine import Engine

    try:
        with closing(Engine("do without --fleet-backend=container and --kueue-image")) as engine:
            engine.require_this_machine()
            return Finding("ok", f"engine {engine.info['ServerVersion']} can run the container backend")
    except InfrastructureError as error:
        return Finding("note", str(error))
