"""One real operator that a run has been given, and what it needs of a cluster's manifests."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.controllers.installs import Install
from harness.downloads.build_info import version_of
from harness.downloads.operator_releases import operator_release
from harness.errors import InputError
from harness.execution.operators.projects import PROJECTS, Project
from harness.jobs.crds import crd_name, missing_crds
from harness.kube.objects import Key, Obj, dig
from harness.kube.resources import CRD
from harness.paths import clusters_folder, shortened
from harness.planes.admission import MUTATING, VALIDATING
from harness.settings import is_version

OPTION = "--operator"


@dataclass(frozen=True)
class Operator:
    name: str
    binary: Path
    version: str
    """It is empty for a path whose program has none stamped in."""
    manifests: tuple[Path, ...] = ()
    borrowed: tuple[Path, ...] = ()

    @property
    def project(self) -> Project:
        return PROJECTS[self.name]

    def label(self, announced: str) -> str:
        version = self.version or announced or "of unknown version"
        origin = "" if self.manifests else f" ({shortened(self.binary, Path.cwd())})"
        return f"{self.project.title} {version}{origin}"

    def owns(self, configuration: Obj) -> bool:
        """Whether a webhook configuration that is not Kueue's is this operator's."""
        names = [str(dig(each, "name")) for each in dig(configuration, "webhooks", [])]
        return any(re.fullmatch(self.project.webhooks, name) for name in names)

    def is_installed(self, install: Install) -> bool:
        """With `wiring: own`, the user may install it on only some clusters."""
        return crd_name(self.project.runs[0]) in install.crds

    def check(self, install: Install) -> None:
        """Our compact CRDs will not do, since the program counts on the defaults of its own."""
        project, source = self.project, f"{OPTION} {self.name}"
        remedy = "give its manifests with --fleet-manifests, or a version in place of the path"
        files = {name: Path(install.files[Key(CRD.kind, "", name)]) for name in install.crds}
        real = [name for name, file in files.items() if not file.is_relative_to(clusters_folder() / "crds")]
        if missing := missing_crds([*project.runs, *project.needs], real):
            raise InputError(source, f"there is no CRD {', '.join(missing)}; {remedy}")
        found = {each["kind"] for each in install.operator_webhooks.get(self.name, ())}
        if (
            project.serves_webhooks
            and not self.manifests
            and (lacking := sorted({MUTATING.kind, VALIDATING.kind} - found))
        ):
            raise InputError(source, f"there is no {lacking[0]} of {project.title}; {remedy}")


def chosen_operators(written: Sequence[str]) -> tuple[Operator, ...]:
    """`written` are the values of the option. A version is fetched on first use."""
    chosen: dict[str, str] = {}
    for name, _, value in (each.partition("=") for each in written):
        if chosen.setdefault(name, value) != value:
            raise InputError(OPTION, f"{name} is given as {chosen[name]} and as {value}; give only one of them")
    return tuple(_operator(name, chosen[name]) for name in PROJECTS if name in chosen)


def _operator(name: str, value: str) -> Operator:
    if is_version(value):
        release = operator_release(name, value, OPTION)
        return Operator(name, release.binary, release.version, release.manifests, release.borrowed)
    if not (binary := Path(value)).is_file() or not os.access(binary, os.X_OK):
        raise InputError(OPTION, f"{binary} is not an executable file; give the program of {PROJECTS[name].title}")
    return Operator(name, binary, version_of(binary))
