"""Reading from a Go program its version, and which modules it was built with, as `go version -m` does."""

import mmap
import re
from pathlib import Path
from typing import Any

_FIELD = rb"\t([!-~]+)"
_DEPENDENCY = re.compile(rb"\ndep%b%b[^\n]*(?:\n=>%b(?:%b)?)?" % ((_FIELD,) * 4))
_MAIN = re.compile(rb"path\t[!-~]+\nmod\t[!-~]+%b" % _FIELD)


def modules_of(program: Path) -> dict[str, tuple[str, str]]:
    """For each dependency, the module and the version that were compiled in, which a `replace` may have changed."""
    lines = [[each.decode() for each in fields] for fields in _found(_DEPENDENCY, program)]
    return {name: (other, its_version) if other else (name, version) for name, version, other, its_version in lines}


def version_of(program: Path) -> str:
    """The main module's version, or "" if Go has stamped none."""
    return next((each.decode() for each in _found(_MAIN, program) if each != b"(devel)"), "")


def _found(pattern: re.Pattern[bytes], program: Path) -> list[Any]:
    if not program.stat().st_size:
        return []
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return pattern.findall(content)
