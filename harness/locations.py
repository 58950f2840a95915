"""Where the harness finds its own data and keeps its cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from harness.errors import InfrastructureError

CACHE_VARIABLE = "MKHARNESS_CACHE"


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
