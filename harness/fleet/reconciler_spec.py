"""A controller of the user's own, as a topology describes it."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from harness.fleet.schema import ExistingPath, Importable, Name, Seconds, Section, Text

_EXECUTABLE_FIELDS = ("env", "config", "ready", "webhooks", "shared")


class Readiness(Section):
    """With neither probe, a process counts as ready once it has started."""

    http: str | None = None
    """A template of a loopback URL that answers 200."""
    log: re.Pattern[str] | None = None
    timeout: Seconds = 60


class ReconcilerSpec(Section):
    """A Python `factory`, or a `command`. A bare factory stands for a spec with just that."""

    name: Name
    clusters: tuple[str, ...] = ("all",)
    factory: Importable | None = None
    command: tuple[Text, ...] | None = Field(default=None, min_length=1)
    env: dict[str, Text] = {}
    config: ExistingPath | None = None
    ready: Readiness = Readiness()
    webhooks: tuple[ExistingPath, ...] = ()
    shared: bool = False
    """One process serves all of `clusters`."""
    folder: Path = Field(default=Path(), exclude=True)
    """Where relative paths in `command` start."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, cls):
            return value
        if not isinstance(value, dict):
            value = {"factory": value}
        factory = value.get("factory")
        own = factory if isinstance(factory, str) else getattr(getattr(factory, "func", factory), "__name__", "")
        default_name = re.sub("[^a-z0-9]+", "-", re.split("[:.]", own)[-1].lower())[:40].strip("-")
        defaults = {"name": default_name} if default_name else {}
        return {**defaults, "folder": (info.context or {}).get("folder", Path.cwd()), **value}

    @field_validator("clusters", "webhooks", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.factory is None) == (self.command is None):
            raise ValueError("give either `factory`, for a Python reconciler, or `command`, for an executable")
        if self.factory and (misplaced := self.model_fields_set.intersection(_EXECUTABLE_FIELDS)):
            raise ValueError(f"`{min(misplaced)}` is for an executable; remove it, or use `command`")
        return self
