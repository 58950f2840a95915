"""Reading from a Go program which modules it was built with, as `go version -m` does."""

import mmap
import re
from pathlib import Path

_FIELD = rb"\t([!-~]+)"
_DEPENDENCY = re.compile(rb"\ndep%b%b[^\n]*(?:\n=>%b(?:%b)?)?" % ((_FIELD,) * 4))


def modules_of(program: Path) -> dict[str, tuple[str, str]]:
    """For each dependency, the module and the version that were compiled in, which a `replace` may have changed."""
    if not program.stat().st_size:
        return {}
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        lines = [[each.decode() for each in fields] for fields in _DEPENDENCY.findall(content)]
    return {name: (other, its_version) if other else (name, version) for name, version, other, its_version in lines}
