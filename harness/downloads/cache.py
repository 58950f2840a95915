"""The one cache: folders that are filled once, by one process at a time, and checked before each use."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock

from harness.paths import writing_to_cache

_SEAL = "seal.json"


def cached(folder: Path, fill: Callable[[Path], object]) -> Path:
    """`fill` is given an empty folder, and may use its parent for scratch. It runs unless `folder` is intact."""
    if is_intact(folder):
        return folder
    with writing_to_cache(folder.parent), FileLock(f"{folder}.lock"):
        if not is_intact(folder):
            # The lock makes this name ours, so whatever is there was left by a process that was killed.
            shutil.rmtree(scratch := Path(f"{folder}.partial"), ignore_errors=True)
            try:
                (ready := scratch / "ready").mkdir(parents=True)
                fill(ready)
                _seal(ready)
                shutil.rmtree(folder, ignore_errors=True)
                ready.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def cached_json(folder: Path, make: Callable[[], object]) -> Any:
    filled = cached(folder, lambda ready: (ready / "value.json").write_bytes(orjson.dumps(make())))
    return orjson.loads((filled / "value.json").read_bytes())


def is_intact(folder: Path) -> bool:
    """A file is hashed again only if its size or time has changed, as after a restore from a CI cache."""
    try:
        record = json.loads((folder / _SEAL).read_bytes())
        return bool(record) and all(
            os.access(folder / name, os.X_OK)
            and (_stamp(folder / name) == was["stamp"] or _digest(folder / name) == was["sha256"])
            for name, was in record.items()
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _seal(folder: Path) -> None:
    """Without its seal a folder counts as empty."""
    for path in (files := list(folder.iterdir())):
        path.chmod(0o755)
    record = {path.name: {"stamp": _stamp(path), "sha256": _digest(path)} for path in files}
    (folder / _SEAL).write_text(json.dumps(record), "utf-8")


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
