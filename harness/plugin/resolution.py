"""From a test's `fleet` markers to its topology and systems, with nothing booted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness.errors import InputError
from harness.lifecycle.invariants import check_skipped_names
from harness.plugin.kinds import kinds_of
from harness.plugin.options import SETTINGS
from harness.systems.system import System, Systems
from harness.topology.topology import Topology, load_topology

_RESOLVER = pytest.StashKey["Resolver"]()


@dataclass(frozen=True)
class Resolved:
    topology: Topology
    systems: dict[str, System]


class Resolver:
    def __init__(self, config: pytest.Config) -> None:
        self._settings = config.stash[SETTINGS]
        self._folders = [config.rootpath, config.invocation_params.dir]
        self._systems = Systems(self._settings, kinds_of(config))
        self._default: Resolved | None = None
        self.kinds = self._systems.kinds

    def default(self) -> Resolved:
        self._default = self._default or self._resolve({}, self._folders, "--fleet-topology")
        return self._default

    def of(self, node: pytest.Item | pytest.Collector) -> Resolved:
        """Markers add up, and the one nearest to the test wins."""
        source = f"{node.nodeid}: @pytest.mark.fleet"
        overrides: dict[str, Any] = {}
        for marker in node.iter_markers("fleet"):
            if len(marker.args) > 1:
                raise InputError(source, "only the topology can be positional; name the other arguments")
            overrides = dict(zip(["topology"], marker.args, strict=False)) | dict(marker.kwargs) | overrides
        return self._resolve(overrides, [node.path.parent, *self._folders], source) if overrides else self.default()

    def _resolve(self, overrides: dict[str, Any], folders: list[Path], source: str) -> Resolved:
        reference = overrides.pop("topology", self._settings.topology)
        if not isinstance(reference, str | Path):
            raise InputError(source, f"{reference!r} is not a name or a path; give one", field="topology")
        topology = load_topology(reference, overrides, folders=folders, source=source)
        check_skipped_names(topology, source)
        return Resolved(topology, self._systems.of(topology))


def resolver(config: pytest.Config) -> Resolver:
    if _RESOLVER not in config.stash:
        config.stash[_RESOLVER] = Resolver(config)
    return config.stash[_RESOLVER]
