"""Where a control plane's programs run."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Protocol

from harness.downloads.binaries import Binaries
from harness.machine.process import Program
from harness.machine.workspace import Workspace

# A fleet is nine mostly idle Go programs. With a thread per core, each spends more on waking threads than on work.
GO_TUNING = MappingProxyType({"GOMAXPROCS": "1"})


def program_environment(folder: Path) -> dict[str, str]:
    """Nothing is inherited: proxies, KUBECONFIG and ETCD_* would all change what these programs do."""
    return {"HOME": str(folder), "TMPDIR": str(folder), **GO_TUNING}


class Backend(Protocol):
    @property
    def binaries(self) -> Binaries: ...

    def start(self, binary: Path, arguments: Sequence[str], folder: Path) -> Program:
        """Run one of `binaries`. It must see the workspace at the same path, and the host's loopback."""

    def close(self) -> None: ...


class ProcessBackend:
    """Local processes, which need no Docker and no root."""

    def __init__(self, binaries: Binaries, workspace: Workspace) -> None:
        self.binaries = binaries
        self._workspace = workspace

    def start(self, binary: Path, arguments: Sequence[str], folder: Path) -> Program:
        log = folder / f"{binary.name}.log"
        return self._workspace.spawn(
            binary.name, [binary, *arguments], log=log, environment=program_environment(folder)
        )

    def close(self) -> None:
        """The workspace owns the processes."""
