"""Telling whether cached programs are still what was put there."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

_SEAL = "seal.json"


def seal(folder: Path, programs: Iterable[str]) -> None:
    """The last step of filling a folder: without its seal it counts as empty."""
    record = {}
    for name in programs:
        (folder / name).chmod(0o755)
        record[name] = {"stamp": _stamp(folder / name), "sha256": _digest(folder / name)}
    (folder / _SEAL).write_text(json.dumps(record), "utf-8")


def is_intact(folder: Path) -> bool:
    """A program is hashed again only if its size or time has changed, as after a restore from a CI cache."""
    try:
        record = json.loads((folder / _SEAL).read_bytes())
        return bool(record) and all(
            os.access(folder / name, os.X_OK)
            and (_stamp(folder / name) == was["stamp"] or _digest(folder / name) == was["sha256"])
            for name, was in record.items()
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
