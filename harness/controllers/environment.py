"""All that a System or an Execution is given, to say how its controllers start on one cluster."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.links.links import Links
from harness.machine.ports import ReservedPort
from harness.planes.pki import Authority, Certificate


@dataclass(frozen=True)
class ClusterEnv:
    """Whatever it hands out goes when the fleet closes."""

    name: str
    links: Links
    webhook_port: ReservedPort
    """The same for every test on this plane, whose CRDs send their conversions there."""
    pki: Callable[[], tuple[Authority, Certificate]]
    """For programs' webhooks. It is made on first use."""
    _folder: Path
    _teardown: ExitStack

    def free_port(self) -> ReservedPort:
        self._teardown.callback((port := ReservedPort()).release)
        return port

    def folder_for(self, controller: str) -> tuple[Path, Certificate]:
        """A program's own folder, and in it the certificate for its webhooks."""
        folder = self._folder / f"{controller}@{self.name}"
        shutil.copytree(self.pki()[1].folder, folder / "certs")
        return folder, Certificate(folder / "certs")
