"""Choosing the kustomize and Helm programs that render a user's configuration."""

import shutil
from pathlib import Path
from typing import Literal

from harness.downloads.binaries import pin_table, this_machine
from harness.downloads.conda import Pin, fetch
from harness.errors import InfrastructureError

Tool = Literal["kustomize", "helm"]
_COMMANDS = {"kustomize": "kustomize build", "helm": "helm template"}
_TO_INSTALL = {"kustomize": "kustomize 5 or newer", "helm": "Helm 3.18 or newer"}


def tool_path(tool: Tool, machine: str | None = None) -> Path:
    """The pinned program, fetched on first use. Only a machine with no pin uses the one on its PATH."""
    machine = machine or this_machine()
    otherwise = f"list a file with the output of `{_COMMANDS[tool]}` in `apply`"
    if pinned := pin_table().get(machine, {}).get("tools", {}).get(tool):
        return fetch(Pin(machine, **pinned), [tool], otherwise=otherwise) / tool
    if found := shutil.which(tool):
        return Path(found).absolute()
    raise InfrastructureError(
        f"no {tool} is pinned for {machine}, and none is on the PATH. Install {_TO_INSTALL[tool]}, or {otherwise}."
    )
