"""Which folder under the artifacts a test's evidence goes in."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

# `flakes.bundle` has the name too, but is too slow to import for tests that use no fleet.
_MANIFEST = "bundle.json"


def evidence_folder(artifacts: Path, test: str) -> Path:
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", test.rpartition("::")[2]).strip("-")[:90]
    return artifacts / f"{readable}-{hashlib.sha256(test.encode()).hexdigest()[:6]}"


def evidence_folders(artifacts: Path, test: str) -> list[Path]:
    """Those that hold the test's earlier bundles, and last a free one: running a flake again must not erase it."""
    folders = [first := evidence_folder(artifacts, test)]
    while os.path.lexists(folders[-1] / _MANIFEST):
        folders.append(first.with_name(f"{first.name}-{len(folders) + 1}"))
    return folders


def claim_evidence_folder(artifacts: Path, test: str) -> Path:
    """The free one, taken in one step, since another run may be starting the same test."""
    while True:
        folder = evidence_folders(artifacts, test)[-1]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError, FileNotFoundError):  # The other run has just taken it, or removed it.
                (folder / _MANIFEST).touch(exist_ok=False)
                return folder
        except OSError:
            return folder  # Whoever writes there will say what is wrong, and will overwrite no earlier bundle.
