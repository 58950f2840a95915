"""An object of the user's, with where it was written."""

from pathlib import Path
from typing import NamedTuple

from harness.kube.objects import Obj
from harness.paths import shortened


class Written(NamedTuple):
    file: str
    """For a reader: the file that holds the object, and what it was rendered through."""
    obj: Obj
    namespace: str = "default"
    """Where it goes if it is namespaced and names none."""


def shown(path: Path) -> str:
    return shortened(path, Path.cwd())
