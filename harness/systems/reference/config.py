"""The part of Kueue's Configuration that the reference follows. Times are seconds."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReferenceConfig:
    origin: str
    dispatcher: str
    worker_lost_timeout: float
    gc_interval: float
    """Zero turns the orphan sweep off."""
    incremental_step: int
    incremental_round: float = 300.0
