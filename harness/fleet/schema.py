"""The field types that topologies share."""

import pkgutil
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from harness.kube.quantities import parse_quantity

_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?")


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def _name(text: str) -> str:
    if not _LABEL.fullmatch(text):
        raise ValueError(f"{text!r} is not a usable name; use up to 40 lower-case letters, digits and dashes")
    return text


def _existing(path: Path, info: ValidationInfo) -> Path:
    resolved: Path = (info.context or {}).get("folder", Path.cwd()) / path.expanduser()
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
Text = Annotated[str, BeforeValidator(_as_text)]
ExistingPath = Annotated[Path, AfterValidator(_existing)]
Quota = dict[str, Annotated[str, BeforeValidator(_quantity)]]
Seconds = Annotated[float, Field(ge=0, le=10**8), BeforeValidator(_not_a_flag)]
Importable = Annotated[Callable[..., Any], BeforeValidator(_imported)]
