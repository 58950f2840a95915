"""Writing a file whole or not at all, however the process ends and however full the disk is."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from harness.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel


def write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        partial.write_text(text, "utf-8", "replace")
        partial.replace(path)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise


_Model = TypeVar("_Model", bound="BaseModel")


def validated(model: type[_Model], data: Mapping[str, Any], source: str | Path, folder: Path) -> _Model:
    """Relative paths in `data` are taken from `folder`."""
    from pydantic import ValidationError

    try:
        return model.model_validate(data, context={"folder": folder})
    except ValidationError as failure:
        error = failure.errors()[0]
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"]).lstrip(".")
    if error["type"] == "extra_forbidden":
        known = list(_owner(model, error["loc"][:-1]).model_fields)
        close = difflib.get_close_matches(str(error["loc"][-1]), known, n=1)
        problem = "is not a known field; " + (
            f"did you mean `{close[0]}`?" if close else f"use one of {', '.join(known)}"
        )
    elif error["type"] == "missing":
        problem = "is missing; add it"
    elif error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    else:
        problem = f"{error['msg'].replace('Input should', 'should')}, not {error['input']!r:.80}"
    raise InputError(source, problem, field=field)


def _owner(model: "type[BaseModel]", path: tuple[int | str, ...]) -> "type[BaseModel]":
    for step in path:
        if step in model.model_fields:
            model = next(_models_in(model.model_fields[str(step)].annotation), model)
    return model


def _models_in(annotation: Any) -> "Iterator[type[BaseModel]]":
    from pydantic import BaseModel

    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
