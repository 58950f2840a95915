"""An operator's release by its version: the program, the CRDs that it needs to start, and its webhooks."""

from dataclasses import dataclass
from pathlib import Path

from harness.downloads.releases import Wanted, files_of, with_v
from harness.errors import InfrastructureError


@dataclass(frozen=True)
class OperatorRelease:
    version: str
    """With its `v`."""
    binary: Path
    manifests: tuple[Path, ...]
    """Files that hold only its CRDs and webhook configurations."""
    borrowed: tuple[Path, ...]
    """Other projects' CRDs that it watches, as Trainer does JobSet's."""


def operator_release(name: str, version: str, source: str) -> OperatorRelease:
    """Fetches the parts that the cache lacks. `source` is where the version was written, for errors."""
    from harness.downloads.operators import runnable

    operator = runnable(name, source)
    version = with_v(version, source, operator.title, operator.example)
    remedy = f"build {operator.title} for this machine, and pass --operator {name}=PATH with --fleet-manifests"
    wanted = Wanted(operator.title, version, source, operator.releases, remedy)
    try:
        # The files come first, since they are the cheapest way to learn that there is no such release.
        with wanted.must_exist():
            manifests = files_of(operator.parts(version))
        binary, modules = wanted.program(operator.image)
        borrowed = files_of(operator.needs(modules, source, remedy))
    except InfrastructureError as error:
        raise InfrastructureError(f"{source}: {error} To do without the download, {remedy}.") from None
    return OperatorRelease(version, binary, manifests, borrowed)
