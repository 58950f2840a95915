"""What an entry of `apply` may be: a path, or a Helm chart."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo, field_validator

from harness.topology.schema import ExistingPath, Section, Text

OCI = "oci://"
CHART_FILE = "Chart.yaml"
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][-+.\w]+)?")
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_EXISTING: TypeAdapter[Path] = TypeAdapter(ExistingPath)


def _path(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError(f"{value!r:.80} is not a path; write one as text")
    # Absolute, so that it stays the same when it is validated again from another folder.
    return _EXISTING.validate_python(value, context=info.context).absolute()


class Chart(Section):
    """A Helm chart, and what to render it with."""

    # A field's check sees only the fields above it.
    repo: str | None = None
    """The URL of a chart repository, in which `chart` is a name."""
    chart: Path | str
    """A Path for a folder or a .tgz. Text for a remote chart: oci://HOST/PATH, or a name in `repo`."""
    version: str | None = Field(default=None, validate_default=True)
    values: tuple[Annotated[Path, BeforeValidator(_path)], ...] = ()
    """A later file wins."""
    release: Text | None = Field(default=None, min_length=1)
    """By default, the chart's name."""
    namespace: Text = "default"

    @field_validator("repo")
    @classmethod
    def _url(cls, repo: str | None) -> str | None:
        if repo is not None and not re.fullmatch(r"https?://[^/\s\[\]]+(/\S*)?|https?://\[[\da-f:]+\]\S*", repo):
            raise ValueError(f"must be an http or https URL; for a registry, write `chart: {OCI}HOST/PATH` and no repo")
        return repo and repo.rstrip("/")

    @field_validator("chart", mode="before")
    @classmethod
    def _local_or_remote(cls, chart: Any, info: ValidationInfo) -> Path | str:
        if info.data.get("repo"):
            if not isinstance(chart, str) or not re.fullmatch(r"[^/\s]+", chart):
                raise ValueError(
                    f"with `repo`, this is a chart's name, not {chart!r:.80}; correct it, or remove `repo`"
                )
            return chart
        if isinstance(chart, str) and "://" in chart:
            if not re.fullmatch(rf"{OCI}[^/@\s]+(/[^/:\s]+)+", chart):
                raise ValueError(f"write {OCI}HOST/PATH with no tag, or a name with `repo`, and then give `version`")
            return chart
        path = _path(chart, info)
        path = path.parent if path.name == CHART_FILE else path
        if path.is_dir() and not (path / CHART_FILE).is_file():
            raise ValueError(f"{path} has no {CHART_FILE}; name the chart's own folder, or its .tgz")
        return path

    @field_validator("version", mode="before")
    @classmethod
    def _exact(cls, version: Any, info: ValidationInfo) -> Any:
        if isinstance(info.data.get("chart"), Path):
            if version is not None:
                raise ValueError("is for a remote chart, and this one is a path; remove it")
        elif not _EXACT_VERSION.fullmatch(str(version)):
            # A range would mean whatever was newest on the day that each machine filled its cache.
            problem = "is missing" if version is None else f"{version!r:.80} is not one version"
            raise ValueError(f"{problem}; a remote chart needs an exact one, such as 1.2.3")
        return version

    @field_validator("values", mode="before")
    @classmethod
    def _one_or_many(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            raise ValueError("takes a file, or a list of files; move these values into one")
        return [values] if isinstance(values, str | Path) else values

    @field_validator("namespace")
    @classmethod
    def _label(cls, namespace: str) -> str:
        if not _NAMESPACE.fullmatch(namespace):
            raise ValueError(f"{namespace!r} is not a namespace; use up to 63 lower-case letters, digits and dashes")
        return namespace


def _entry(value: Any, info: ValidationInfo) -> Path | Chart:
    """Chooses by shape: left to pydantic, a mistake would be reported once for each side of the union."""
    if isinstance(value, Chart | Mapping):
        return Chart.model_validate(value, context=info.context)
    if isinstance(value, str) and "://" in value:
        raise ValueError(f"is a URL; download the file, or for a chart write {{chart: {OCI}HOST/PATH, version: 1.2.3}}")
    return _path(value, info)


Entry = Annotated[Path | Chart, BeforeValidator(_entry)]
