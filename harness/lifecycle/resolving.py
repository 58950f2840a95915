"""From settings and a topology to a `FleetSpec`. Every mistake in them is found here, before anything boots."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.downloads.binaries import pins
from harness.errors import InputError
from harness.execution.operators.operator import chosen_operators
from harness.execution.plan import ExecutionPlan, runs_pods
from harness.jobs.registry import known_kinds
from harness.lifecycle.invariants import check_skipped_names
from harness.settings import Settings
from harness.systems.choosing import SystemChooser
from harness.systems.spec import FleetSpec
from harness.topology.topology import Topology, load_topology


class Resolver:
    """One serves a whole process, so that files are read once. Topologies are looked for in `folders`."""

    def __init__(self, settings: Settings, folders: Sequence[Path]) -> None:
        _check_planes(settings)
        self.kinds = known_kinds(settings.kind, "--fleet-kind")
        self._settings = settings
        self._folders = folders
        self._operators = chosen_operators(settings.operator)
        self._chooser = SystemChooser(settings, self.kinds, self._operators)

    @cached_property
    def default(self) -> FleetSpec:
        return self.resolve(self.topology({}, "--fleet-topology"))

    @cached_property
    def _usual_kinds(self) -> Sequence[str] | None:
        return self.topology({}, "--fleet-topology").kinds

    def resolve(self, topology: Topology) -> FleetSpec:
        systems = {cluster.name: self._chooser.system_of(topology, cluster) for cluster in topology.clusters}
        operators = self._operators if topology.operators else ()
        execution = ExecutionPlan(topology.operators, runs_pods(self._settings, topology), operators)
        own_kinds = topology.kinds is not None and topology.kinds != self._usual_kinds
        spec = FleetSpec(self._settings, topology, self.kinds, systems, self._chooser.system_of, execution, own_kinds)
        spec.check()
        return spec

    def topology(self, overrides: Mapping[str, Any], source: str, *nearer: Path) -> Topology:
        """The one that `overrides` names, or else the run's, with the rest of `overrides` laid over it."""
        fields = dict(overrides)
        if not isinstance(reference := fields.pop("topology", self._settings.topology), str | Path):
            raise InputError(source, f"{reference!r} is not a name or a path; give one", field="topology")
        topology = load_topology(reference, fields, folders=[*nearer, *self._folders], source=source)
        check_skipped_names(topology, source)
        return topology


def _check_planes(settings: Settings) -> None:
    if settings.warm and settings.backend == "container":
        raise InputError("--fleet-warm", "containers are not kept warm; leave it out, or use --fleet-backend=process")
    if settings.warm and settings.isolation == "fresh":
        raise InputError("--fleet-warm", "--fleet-isolation=fresh uses no control plane twice; leave one of them out")
    if settings.image and settings.backend != "container":
        raise InputError("--fleet-image", "only containers run from an image; add --fleet-backend=container")
    if settings.image and settings.kubernetes:
        raise InputError("--fleet-image", "the image decides the Kubernetes version; leave out --fleet-kubernetes")
    if settings.image and (settings.pods or settings.operator):
        raise InputError("--fleet-image", "the programs that run pods do not come from an image; leave one of them out")
    if settings.backend == "container":
        from harness.machine.docker_engine import Engine

        with closing(Engine()) as engine:
            engine.require_this_machine()
    if settings.kubernetes:
        pins(settings.kubernetes)
