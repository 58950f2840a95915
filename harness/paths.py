"""Where the harness finds its own data, keeps its cache, and puts a test's evidence."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import platformdirs

from harness.errors import InfrastructureError

CACHE_VARIABLE = "MKHARNESS_CACHE"
MANIFEST = "bundle.json"
LOGS = "logs"
ARRIVALS = ".times"
"""In place of a log's suffix. Each line has how many lines the log had at a moment, and that moment's Unix time."""


def bundled_root() -> Path:
    """The folder that holds `clusters/` and `suites/`: inside the wheel, or the checkout."""
    package = Path(__file__).parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def clusters_folder() -> Path:
    return bundled_root() / "clusters"


def cache_folder(name: str) -> Path:
    """A folder in the user's cache, created if it is missing."""
    root = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("multikueue-harness")
    folder = Path(root).absolute() / name
    with writing_to_cache(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def writing_to_cache(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InfrastructureError(
            f"cannot write to the cache at {path}: {error.strerror or error}. "
            f"Free some room, or set {CACHE_VARIABLE} to a folder that you can write to."
        ) from None


def shortened(path: Path, here: Path) -> str:
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def remover_of(artifacts: Path) -> Callable[[], None]:
    """What to call when a run ends: it removes the folder if the run made it and left it empty."""
    return (lambda: None) if artifacts.exists() else partial(_remove_if_empty, artifacts)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def evidence_folder(artifacts: Path, test: str) -> Path:
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", test.rpartition("::")[2]).strip("-")[:90]
    return artifacts / f"{readable}-{hashlib.sha256(test.encode()).hexdigest()[:6]}"


def evidence_folders(artifacts: Path, test: str) -> list[Path]:
    """Those that hold the test's earlier bundles, and last a free one: running a flake again must not erase it."""
    folders = [first := evidence_folder(artifacts, test)]
    while os.path.lexists(folders[-1] / MANIFEST):
        folders.append(first.with_name(f"{first.name}-{len(folders) + 1}"))
    return folders


def claim_evidence_folder(artifacts: Path, test: str) -> Path:
    """The free one, taken in one step, since another run may be starting the same test."""
    while True:
        folder = evidence_folders(artifacts, test)[-1]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError, FileNotFoundError):  # The other run has just taken it, or removed it.
                (folder / MANIFEST).touch(exist_ok=False)
                return folder
        except OSError:
            return folder  # Whoever writes there will say what is wrong, and will overwrite no earlier bundle.
