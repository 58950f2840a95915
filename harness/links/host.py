"""What the links of all of a process's fleets share."""

from pathlib import Path

from harness.links.listener import ServerIdentity
from harness.links.loop import LoopThread
from harness.links.retired import RetiredLinks
from harness.links.upstream import Upstream
from harness.planes.pki import Certificate
from harness.planes.plane import Plane


class LinkHost:
    def __init__(self, certificate: Certificate, folder: Path) -> None:
        self.folder = folder
        """Where kubeconfigs go."""
        self.identity = ServerIdentity(certificate)
        self.retired = RetiredLinks()
        self.loop = LoopThread()
        self._upstreams: dict[Plane, Upstream] = {}

    def upstream(self, plane: Plane) -> Upstream:
        return self._upstreams.get(plane) or self._upstreams.setdefault(plane, Upstream(plane))

    def forget_destroyed_planes(self) -> None:
        for plane in [each for each in self._upstreams if each.destroyed]:
            self.loop.call(self._upstreams.pop(plane).close)

    def close(self) -> None:
        for each in self._upstreams.values():
            self.loop.call(each.close)
        self.loop.call(self.retired.close)
        self.loop.close()
