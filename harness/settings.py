"""What the command line and the ini file choose for a whole run."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Settings:
    artifacts: Path
    seed: int = 0
    isolation: str = "rewind"
    backend: str = "process"
    image: str | None = None
    kubernetes: str | None = None
    topology: str = "default"
    timeout: float = 30.0
    test_timeout: float = 300.0
    manifests: tuple[Path, ...] = ()
    kueue_binary: Path | None = None
    kueue_image: str | None = None
    """Where `kueue_binary` was taken from."""
    kueue_config: Path | None = None
    kueue_feature_gates: dict[str, bool] = field(default_factory=dict)
