"""Reading and writing files: within a limit, whole or not at all, versioned, and with errors that name the field."""

import difflib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_args

from harness.errors import InputError

_Model = TypeVar("_Model")

FORMAT_VERSION = 1
"""Of every stored format. When one has to change, it gets a version of its own."""
MAX_BYTES = 16 * 2**20


def read_bytes(path: Path, limit: int = MAX_BYTES, remedy: str = "split it") -> bytes:
    """A user's file, refused if it is missing or over the size limit."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror}); check the path") from None
    if len(data) > limit:
        raise InputError(path, f"is larger than the limit of {limit // 2**20} MiB; {remedy}")
    return data


def read_document(
    path: Path,
    what: str,
    remedy: str,
    *,
    limit: int = MAX_BYTES,
    is_ours: Callable[[dict[str, Any]], bool] = lambda data: "version" in data,
) -> dict[str, Any]:
    """A JSON file of one of the harness's formats, in a version that this release reads. `validated` comes next."""
    try:
        data = json.loads(read_bytes(path, limit, remedy))
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(path, f"is cut short, or is not {what} ({reason}); {remedy}") from None
    if not isinstance(data, dict) or not is_ours(data):
        raise InputError(path, f"is not {what} of multikueue-harness; {remedy}")
    if (version := data.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        remedy = "upgrade multikueue-harness" if isinstance(version, int) else "write it as a number"
        problem = f"this release reads format {FORMAT_VERSION}, not {version!r:.20}; {remedy}"
        raise InputError(path, problem, field="version")
    return data


def write_whole(path: Path, text: str) -> None:
    """However the process ends, and however full the disk is, no reader finds half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        partial.write_text(text, "utf-8", "replace")
        partial.replace(path)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise


def validated(
    model: type[_Model], data: Mapping[str, Any], source: str | Path, folder: Path | None = None, *, remedy: str = ""
) -> _Model:
    """Relative paths in `data` are taken from `folder`. `remedy` is for a file that nobody writes by hand."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(model).validate_python(data, context={"folder": folder or Path.cwd()})
    except ValidationError as failure:
        errors = failure.errors()
    # A misspelt key makes its neighbours look missing or wrong. In a later format, though, it may be no mistake.
    place = errors[0]["loc"]
    unknown = [each for each in errors if each["type"] == "extra_forbidden" and each["loc"][:-1] == place[:-1]]
    misspelt = [each for each in unknown if place != ("version",) and _meant(model, each["loc"])]
    error = (misspelt or errors)[0]
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"]).lstrip(".")
    if error["type"] == "extra_forbidden":
        known, close = _owner(model, error["loc"][:-1]).model_fields, _meant(model, error["loc"])
        problem = "is not a known field; " + (
            f"did you mean `{close[0]}`?" if close else f"use one of {', '.join(known)}"
        )
    elif error["type"] == "missing":
        problem = "is missing" if remedy else "is missing; add it"
    elif error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    else:
        problem = f"{error['msg'].replace('Input should', 'should')}, not {error['input']!r:.80}"
    raise InputError(source, f"{problem}; {remedy}" if remedy else problem, field=field)


def _meant(model: Any, path: tuple[int | str, ...]) -> list[str]:
    return difflib.get_close_matches(str(path[-1]), list(_owner(model, path[:-1]).model_fields), n=1)


def _owner(model: Any, path: tuple[int | str, ...]) -> Any:
    for step in path:
        if step in model.model_fields:
            model = next(_models_in(model.model_fields[str(step)].annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[Any]:
    if hasattr(annotation, "model_fields"):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
