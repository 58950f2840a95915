"""Making an image of the control planes' binaries, and taking programs out of other images."""

import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any

import docker.errors
from filelock import FileLock

from harness.downloads.binaries import APISERVER, CONTROLLER_MANAGER, Binaries
from harness.downloads.cache import cached
from harness.downloads.layers import places_of
from harness.errors import InputError
from harness.machine.docker_engine import Engine, engine_errors
from harness.machine.workspace import Workspace
from harness.paths import cache_folder, writing_to_cache

REPOSITORY = "mkharness-control-plane"
_HEADER_BYTES = 8192


def build_image(engine: Engine, binaries: Binaries, scratch: Path) -> str:
    """An image of these programs and their libraries, so that no registry is needed. It is kept for later runs."""
    programs = [each for each in (binaries.etcd, binaries.apiserver, binaries.controller_manager) if each]
    identity = hashlib.sha256(repr([(each, each.stat().st_size, each.stat().st_mtime) for each in programs]).encode())
    tag = f"{binaries.kubernetes_version.partition('+')[0]}-{identity.hexdigest()[:12]}"
    name = f"{REPOSITORY}:{tag}"
    if not engine.client.images.list(name):
        with writing_to_cache(cache_folder("images")), FileLock(cache_folder("images") / f"{tag}.lock"):
            if not engine.client.images.list(name):
                print(f"Making the image {name} (first use only)", file=sys.stderr)
                with tarfile.open(archive := scratch / "image.tar", "w", dereference=True) as tar:
                    for each in programs:
                        tar.add(each, f"bin/{each.name}")
                    for library in _libraries(programs):
                        tar.add(library)
                engine.client.api.import_image_from_file(str(archive), repository=REPOSITORY, tag=tag)
                archive.unlink()
    return str(engine.client.images.get(name).id)


def _libraries(programs: list[Path]) -> set[str]:
    """This machine's. The pinned apiserver needs no library, so ldd lists nothing, and yet it names a loader."""
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    found = set(re.findall(r"(/\S+) \(0x", listing))
    for program in programs:
        with program.open("rb") as file:
            found.update(each.decode() for each in re.findall(rb"/lib[\w/]*/ld-[\w.-]+", file.read(_HEADER_BYTES)))
    return found


def binaries_in(engine: Engine, image: str, workspace: Path) -> Binaries:
    """What a user's image has on its PATH."""

    def version_of(program: str) -> str | None:
        with _container(engine, image, workspace, entrypoint=[program, "--version"]) as container:
            try:
                container.start()
            except docker.errors.APIError:
                return None
            return None if container.wait()["StatusCode"] else str(container.logs(stderr=False).decode().strip())

    versions = {name: version_of(name) for name in ("etcd", APISERVER, CONTROLLER_MANAGER)}
    for name in ("etcd", APISERVER):
        if versions[name] is None:
            problem = f"{image} has no {name} that runs; name an image with etcd and {APISERVER} on its PATH"
            raise InputError("--fleet-image", problem)
    manager = Path(CONTROLLER_MANAGER) if versions[CONTROLLER_MANAGER] else None
    version = str(versions[APISERVER]).removeprefix("Kubernetes v")
    return Binaries(Path("etcd"), Path(APISERVER), manager, version, "--fleet-image")


def entrypoint_of(image: str, option: str) -> Path:
    """The program that an image runs, copied into the cache. The image itself is never started."""
    with closing(Engine("pass --kueue-binary")) as engine, engine_errors(f"read {image}"):
        found = engine.image(image, option)
        config = found.attrs.get("Config") or {}
        command = config.get("Entrypoint") or config.get("Cmd")
        if not command:
            raise InputError(option, f"{image} has no entrypoint; name the image of Kueue's manager")
        name = Path(command[0]).name

        def copy_out(ready: Path) -> None:
            with closing(Workspace()) as workspace:
                places = places_of(command[0], config)
                if not any(_copy_out(engine, found.id, each, ready / name, workspace.folder) for each in places):
                    problem = f"{image} runs {command[0]}, which is no file in it; name the image of Kueue's manager"
                    raise InputError(option, problem)

        return cached(cache_folder("images") / f"1-{found.id.removeprefix('sha256:')[:24]}", copy_out) / name


def _copy_out(engine: Engine, image: str, inside: PurePath, target: Path, workspace: Path) -> bool:
    with _container(engine, image, workspace) as container, (workspace / "program.tar").open("w+b") as archive:
        try:
            chunks, status = container.get_archive(str(inside))
            if status["linkTarget"]:
                chunks, _ = container.get_archive(status["linkTarget"])
        except docker.errors.NotFound:
            return False
        archive.writelines(chunks)
        archive.seek(0)
        with tarfile.open(fileobj=archive) as tar:
            if not (content := tar.extractfile(tar.getmembers()[0])):
                return False
            with target.open("wb") as copy:
                shutil.copyfileobj(content, copy)
    return True


@contextmanager
def _container(engine: Engine, image: str, workspace: Path, **options: Any) -> Iterator[Any]:
    container = engine.create(image, workspace, network="none", **options)
    try:
        yield container
    finally:
        container.remove(force=True, v=True)
