"""The part of Kueue's Configuration that the reference follows. Times are seconds."""

from dataclasses import dataclass

from harness.kube.kueue import ALL_AT_ONCE
from harness.topology.topology import Topology


@dataclass(frozen=True, kw_only=True)
class ReferenceConfig:
    origin: str
    dispatcher: str = ALL_AT_ONCE
    worker_lost_timeout: float = 900.0
    gc_interval: float = 60.0
    """Zero turns the orphan sweep off."""
    incremental_step: int = 3
    incremental_round: float = 300.0

    @classmethod
    def of(cls, topology: Topology, origin: str) -> "ReferenceConfig":
        """Where the topology is silent, the defaults above hold. They are Kueue's."""
        chosen = {"dispatcher", "worker_lost_timeout", "gc_interval", "incremental_step"}
        return cls(origin=origin, **topology.model_dump(include=chosen, exclude_none=True))
