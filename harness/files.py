"""Writing a file whole or not at all, however the process ends and however full the disk is."""

from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        partial.write_text(text, "utf-8", "replace")
        partial.replace(path)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise
