"""Taking the program that an image runs from its registry, with no Docker."""

import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from harness.downloads.cache import cached
from harness.downloads.layers import UNREADABLE, copy_out, places_of
from harness.downloads.registry import Descriptor, Manifest, Platform, Registry
from harness.downloads.transfers import open_session
from harness.errors import HarnessError


class UnusableImageError(HarnessError):
    """The image came whole, but has no program for this machine. The caller knows the remedy."""


class _Process(BaseModel):
    Entrypoint: list[str] | None = None
    Cmd: list[str] | None = None
    Env: list[str] | None = None
    WorkingDir: str | None = None


class _Config(Platform):
    config: _Process = Field(default_factory=_Process)


def pull_entrypoint(image: str, tag: str, platform: str, target: Path, kept: Path) -> None:
    """Layers stay in the folder `kept` until the program is out, so that an interruption loses only one."""
    with open_session() as session:
        registry = Registry(image, tag, session)
        registry.transfer.announce()
        manifest, process = _image_for(registry, platform)
        if not (command := process["Entrypoint"] or process["Cmd"]):
            raise UnusableImageError(f"{registry.name} has no entrypoint")
        layers = [_layer(registry, each, kept) for each in manifest.layers]
    try:
        is_found = copy_out(layers, places_of(command[0], process), target)
    except UNREADABLE:
        raise registry.transfer.failure("a layer is not a whole tar archive", "Try another version") from None
    shutil.rmtree(kept, ignore_errors=True)
    if not is_found:
        raise UnusableImageError(f"{registry.name} runs {command[0]}, which is no file in it")


def _image_for(registry: Registry, platform: str) -> tuple[Manifest, dict[str, Any]]:
    manifest = registry.manifest()
    if manifest.manifests:
        # An attestation is listed as an image for unknown/unknown.
        entries = [each for each in manifest.manifests if each.platform and each.platform.os != "unknown"]
        _require(registry, platform, offered := [str(each.platform) for each in entries])
        manifest = registry.manifest(entries[offered.index(platform)])
    if not manifest.config:
        raise registry.transfer.failure("the answer does not describe an image", "Check the address")
    config = registry.document(manifest.config, _Config)
    _require(registry, platform, [str(config)])
    return manifest, config.config.model_dump()


def _require(registry: Registry, platform: str, offered: list[str]) -> None:
    if platform not in offered:
        raise UnusableImageError(
            f"{registry.name} is not built for {platform}, only for {', '.join(offered) or 'none'}"
        )


def _layer(registry: Registry, layer: Descriptor, kept: Path) -> Path:
    return cached(kept / layer.sha256, lambda ready: registry.save(layer, ready / "layer")) / "layer"
