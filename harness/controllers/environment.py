"""All that a System or an Execution is given, to say how its controllers start on one cluster."""

import tempfile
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
    authority: Callable[[], Authority]
    """For programs' webhooks. It is made on first use."""
    _folder: Path
    _teardown: ExitStack

    def free_port(self) -> ReservedPort:
        self._teardown.callback((port := ReservedPort()).release)
        return port

    def on_close(self, close: Callable[[], object]) -> None:
        self._teardown.callback(close)

    def new_folder(self, controller: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{controller}@{self.name}-", dir=self._folder))

    def folder_for(self, controller: str, *dns_names: str) -> tuple[Path, Certificate]:
        """A new folder for a program, and in it the certificate for its webhooks."""
        folder = self.new_folder(controller)
        return folder, self.authority().issue(folder / "certs", *dns_names)
