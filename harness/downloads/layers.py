"""Finding one file in an image's layers. No path from an archive is ever used on the disk."""

import gzip
import os
import posixpath
import shutil
import sys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

if sys.version_info >= (3, 14):
    import tarfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, tarfile

UNREADABLE = (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, ZstdError)
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_MOST_LINKS = 40

_Tree = dict[PurePosixPath, tuple[tarfile.TarFile, tarfile.TarInfo]]


def places_of(command: str, config: Mapping[str, Any]) -> list[PurePosixPath]:
    """Where a container with this configuration would look for its program."""
    path = dict(each.partition("=")[::2] for each in config.get("Env") or ()).get("PATH", os.defpath)
    folders = [config.get("WorkingDir") or ""] if "/" in command else path.split(":")
    return [PurePosixPath("/", folder, command) for folder in folders]


def copy_out(layers: Sequence[Path], places: Iterable[PurePosixPath], target: Path) -> bool:
    """Copies the first of `places` that is a file once the layers, base first, are laid over each other."""
    with ExitStack() as stack:
        tree: _Tree = {}
        for layer in layers:
            tree = _overlaid(tree, stack.enter_context(tarfile.open(layer)))
        for place in places:
            if (found := _followed(tree, place)) and found[1].isfile() and (content := found[0].extractfile(found[1])):
                with target.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
                return True
    return False


def _overlaid(lower: _Tree, layer: tarfile.TarFile) -> _Tree:
    """A whiteout hides only what the lower layers have, wherever it comes in its own."""
    members = [(_absolute(each.name), each) for each in layer]
    removed = {path.parent / path.name.removeprefix(_WHITEOUT) for path, _ in members if _is_whiteout(path)}
    emptied = {path.parent for path, _ in members if path.name == _OPAQUE}
    emptied |= removed | {path for path, member in members if not member.isdir()}
    tree = {path: each for path, each in lower.items() if path not in removed and emptied.isdisjoint(path.parents)}
    for path, member in members:
        if not _is_whiteout(path):
            # A hard link keeps the content that its target has now, whatever later layers do to that.
            tree[path] = tree.get(_absolute(member.linkname), (layer, member)) if member.islnk() else (layer, member)
    return tree


def _followed(tree: _Tree, path: PurePosixPath) -> tuple[tarfile.TarFile, tarfile.TarInfo] | None:
    for _ in range(_MOST_LINKS):
        path = _absolute(str(path))
        link = next((each for each in (*reversed(path.parents), path) if each in tree and tree[each][1].issym()), None)
        if link is None:
            return tree.get(path)
        path = link.parent / tree[link][1].linkname / path.relative_to(link)
    return None


def _is_whiteout(path: PurePosixPath) -> bool:
    return path.name.startswith(_WHITEOUT)


def _absolute(name: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(f"/{name.lstrip('/')}"))
