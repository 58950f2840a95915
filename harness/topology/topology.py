"""Which clusters a test gets, and what runs on them."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from harness.documents import FORMAT_VERSION, validated
from harness.errors import InputError
from harness.kube import kueue
from harness.kube.manifests import read_own_format
from harness.paths import clusters_folder
from harness.settings import is_version
from harness.topology.applied.entries import Entry
from harness.topology.nodes import MOST_NODES, NodeGroup
from harness.topology.schema import Account, ExistingPath, Importable, Name, Quota, ReconcilerSpec, Seconds, Section

MOST_WORKERS = 20
SYSTEM_NAME = "kueue"
"""The controller name of the system under test, whether it is Kueue or the reference."""
OPERATORS_NAME = "operators"
PREVIOUS = "previous"
"""As a cluster's `kueue`, it stands for --kueue-previous."""
_FOR_THE_SYSTEM = (
    "queue",
    "wiring",
    "samples",
    "worker_lost_timeout",
    "gc_interval",
    "dispatcher",
    "incremental_step",
    "nomination_policy",
    "kueue_config",
    "feature_gates",
)


class ClusterSpec(Section):
    name: Name
    quota: Quota = {}
    """Laid over the default quota."""
    kueue: str | None = None
    kueue_binary: ExistingPath | None = None
    manifests: tuple[ExistingPath, ...] | None = None
    """In place of --fleet-manifests."""
    apply: tuple[Entry, ...] = ()
    connect_as: Account | None = None
    nodes: tuple[NodeGroup, ...] | None = None

    @field_validator("apply", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Path | dict) else value

    @field_validator("nodes", mode="before")
    @classmethod
    def _count_or_groups(cls, value: Any) -> Any:
        return [{"count": value}] if type(value) is int else [value] if isinstance(value, dict) else value

    @field_validator("nodes")
    @classmethod
    def _not_too_many(cls, groups: tuple[NodeGroup, ...] | None) -> tuple[NodeGroup, ...] | None:
        if sum(each.count for each in groups or ()) > MOST_NODES:
            raise ValueError(f"a cluster can have at most {MOST_NODES} nodes; lower the counts")
        return groups

    @field_validator("kueue")
    @classmethod
    def _a_release(cls, text: str | None) -> str | None:
        if text not in (None, PREVIOUS) and not is_version(str(text)):
            raise ValueError(f"{text!r} is not a release; write one such as v0.19.2, or give a path as `kueue_binary`")
        return text

    @model_validator(mode="after")
    def _one_kueue(self) -> Self:
        if len(self.model_dump(include={"kueue", "kueue_binary"}, exclude_none=True)) > 1:
            raise ValueError("it has both `kueue` and `kueue_binary`; give only one of them")
        return self

    @field_validator("name")
    @classmethod
    def _own_copy(cls, name: str) -> str:
        """So that the leak search can tell a name that came from a fleet from a literal that spells it."""
        return name.encode().decode()


class Topology(Section):
    version: int = FORMAT_VERSION
    manager: ClusterSpec = ClusterSpec(name="manager")
    workers: tuple[ClusterSpec, ...] = (ClusterSpec(name="worker1"), ClusterSpec(name="worker2"))
    namespace: Name = "default"
    queue: Name = "user-queue"
    system: Literal["multikueue", "none"] = "multikueue"
    wiring: Literal["default", "own"] = "default"
    operators: bool = True
    pods: bool = False
    kinds: tuple[str, ...] | None = None
    crds: tuple[ExistingPath, ...] = ()
    objects: tuple[ExistingPath, ...] = ()
    samples: tuple[ExistingPath, ...] = ()
    reconcilers: tuple[ReconcilerSpec, ...] = ()

    worker_lost_timeout: Seconds | None = None
    gc_interval: Seconds | None = None
    dispatcher: str | None = None
    incremental_step: int | None = Field(default=None, ge=1)
    nomination_policy: bool = False
    origin: Name | None = None
    kueue_config: dict[str, Any] = {}
    feature_gates: dict[str, bool] = {}

    invariants: tuple[Importable, ...] = ()
    skip_invariants: tuple[str, ...] = ()

    @property
    def clusters(self) -> tuple[ClusterSpec, ...]:
        return (self.manager, *self.workers)

    @property
    def has_pods(self) -> bool:
        return self.pods or any(each.nodes is not None for each in self.clusters)

    @property
    def is_own(self) -> bool:
        return self.wiring == "own"

    @property
    def default_queue(self) -> str:
        """For a job that names none. Among the user's own queues, only the user can say which."""
        return "" if self.system == "none" or (self.is_own and "queue" not in self.model_fields_set) else self.queue

    @property
    def names_accounts(self) -> bool:
        return any(each.connect_as for each in self.workers) or any(each.run_as for each in self.reconcilers)

    def clusters_for(self, reconciler: ReconcilerSpec) -> list[str]:
        workers = [each.name for each in self.workers]
        names = [self.manager.name, *workers]
        groups = {"all": names, "workers": workers, "manager": names[:1]} | {name: [name] for name in names}
        if unknown := [each for each in reconciler.clusters if each not in groups]:
            raise ValueError(
                f"the reconciler {reconciler.name} is for the cluster {unknown[0]!r}; choose from {', '.join(groups)}"
            )
        return [name for name in names if any(name in groups[each] for each in reconciler.clusters)]

    @field_validator("version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this release reads format {FORMAT_VERSION}, not {version}; upgrade multikueue-harness")
        return version

    @field_validator("manager", mode="before")
    @classmethod
    def _name_manager(cls, value: Any) -> Any:
        return _named(value, "manager")

    @field_validator("workers", mode="before")
    @classmethod
    def _count_or_list(cls, value: Any) -> Any:
        count = value if type(value) is int else len(value) if isinstance(value, list | tuple) else 0
        if not 1 <= count <= MOST_WORKERS:
            raise ValueError(f"give a count, or a list, of 1 to {MOST_WORKERS} workers")
        entries = [{}] * count if type(value) is int else value
        return [_named(entry, f"worker{number}") for number, entry in enumerate(entries, start=1)]

    @field_validator("dispatcher")
    @classmethod
    def _full_dispatcher_name(cls, name: str | None) -> str | None:
        if name is None or "/" in name:
            return name
        built_in = {"all-at-once": kueue.ALL_AT_ONCE, "incremental": kueue.INCREMENTAL}
        if name not in built_in:
            raise ValueError(f"use {' or '.join(built_in)}, or an external name such as example.com/{name}")
        return built_in[name]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        clusters = [each.name for each in self.clusters]
        if repeated := [name for name in clusters if clusters.count(name) > 1]:
            raise ValueError(f"workers: two clusters are named {repeated[0]!r}; rename one")
        if self.manager.connect_as:
            raise ValueError("manager.connect_as: is for a worker, which the manager connects to; move it there")
        if self.is_own and (with_quota := [each.name for each in self.clusters if each.quota]):
            raise ValueError(
                f"the `quota` of {with_quota[0]} is for a queue that `wiring: own` does not create; remove it"
            )
        running = [(SYSTEM_NAME, name) for name in clusters if self.system != "none"]
        running += [(OPERATORS_NAME, name) for name in clusters if self.operators]
        running += [(each.name, name) for each in self.reconcilers for name in self.clusters_for(each)]
        if twice := [each for each in running if running.count(each) > 1 or each[0] == "test"]:
            raise ValueError(f"reconcilers: the name {twice[0][0]!r} is taken on {twice[0][1]}; set another `name`")
        return self


def load_topology(reference: str | Path, overrides: Mapping[str, Any], *, folders: list[Path], source: str) -> Topology:
    """A file by name or path, under a marker's overrides. `folders` are searched in order, for `source`."""
    path = find_topology(reference, folders, source)
    base = validated(Topology, read_own_format(path), path, path.parent)
    if base.system == "none" == overrides.get("system", "none"):
        _refuse_system_settings(base, base.model_fields_set - overrides.keys(), path)
    if not overrides:
        return base
    from_file = {name: getattr(base, name) for name in base.model_fields_set}
    topology = validated(Topology, {**from_file, **overrides}, source, folders[0])
    # A marker that turns off the system of a file means to do without that file's settings for it.
    if topology.system == "none":
        _refuse_system_settings(topology, overrides.keys(), source)
    return topology


def _refuse_system_settings(topology: Topology, written: Collection[str], source: str | Path) -> None:
    default = Topology()
    fields = [name for name in _FOR_THE_SYSTEM if getattr(topology, name) != getattr(default, name)]
    places = {"manager": topology.manager} | {f"workers[{index}]": each for index, each in enumerate(topology.workers)}
    fields += [
        f"{place}.{name}"
        for place, each in places.items()
        for name in ("quota", "kueue", "kueue_binary")
        if getattr(each, name)
    ]
    if unread := [each for each in fields if re.split(r"[.\[]", each)[0] in written]:
        problem = "is for Kueue, which `system: none` does not run; remove it, or use `system: multikueue`"
        raise InputError(source, problem, field=unread[0])


def find_topology(reference: str | Path, folders: list[Path], source: str) -> Path:
    named = [folder / "clusters" for folder in folders] + [clusters_folder()]
    candidates = [folder / reference for folder in folders]
    candidates += [folder / f"{reference}{suffix}" for folder in named for suffix in (".yaml", ".yml", "")]
    if found := next((each for each in candidates if each.is_file()), None):
        return found
    known = sorted({each.stem for folder in named for each in folder.glob("*.y*ml")})
    raise InputError(
        source, f"there is no {str(reference)!r}; give a path, or one of {', '.join(known)}", field="topology"
    )


def _named(entry: Any, default_name: str) -> Any:
    if isinstance(entry, str):
        return {"name": entry}
    return {"name": default_name, **entry} if isinstance(entry, dict) else entry
