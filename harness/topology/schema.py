"""The parts that a topology is made of: its field types, and the description of a user's controller."""

import os
import pkgutil
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from harness.kube.quantities import parse_quantity

_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?")


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def _name(text: str) -> str:
    if not _LABEL.fullmatch(text):
        raise ValueError(f"{text!r} is not a usable name; use up to 40 lower-case letters, digits and dashes")
    return text


def _account(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][-a-z0-9]*/[a-z0-9][-.a-z0-9]*", text):
        raise ValueError(f"{text!r} is not a ServiceAccount; write NAMESPACE/NAME, such as kueue-system/multikueue")
    return text


def _existing(path: Path, info: ValidationInfo) -> Path:
    resolved: Path = (info.context or {}).get("folder", Path.cwd()) / os.path.expanduser(path)
    if not resolved.exists():
        raise ValueError(f"{resolved} does not exist; a relative path starts from the file that holds it")
    return resolved


def _quantity(value: Any) -> str:
    if parse_quantity(value) < 0:
        raise ValueError(f"{value!r} is negative; use 0 or more")
    return str(value)


def _imported(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return pkgutil.resolve_name(value)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import {value!r} ({error}); write it as package.module:name") from None


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{value} is not a number; write a number of seconds")
    return value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | Path) and not isinstance(value, bool) else value


Name = Annotated[str, AfterValidator(_name)]
Account = Annotated[str, AfterValidator(_account)]
Text = Annotated[str, BeforeValidator(_as_text)]
ExistingPath = Annotated[Path, AfterValidator(_existing)]
Quota = dict[str, Annotated[str, BeforeValidator(_quantity)]]
Seconds = Annotated[float, Field(ge=0, le=10**8), BeforeValidator(_not_a_flag)]
Importable = Annotated[Callable[..., Any], BeforeValidator(_imported)]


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
    run_as: Account | None = None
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
