"""Where the CRDs are of the operators that a Kueue was built against. The table is `clusters/operators.toml`."""

import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InfrastructureError, InputError
from harness.paths import clusters_folder

_MAJOR = re.compile(r"/v\d+$")
_FORK = re.compile(r"github\.com/(\w[\w-]*/\w[\w.-]*)(/.*)?")
# Go writes a commit as a pseudo-version, such as v2.2.1-0.20260515134202-448c432a7073.
_REF = re.compile(r"(?:v[\w.-]+[.-]\d{14}-(?P<commit>[0-9a-f]{12})|(?P<tag>v\d[\w.-]*))(?:\+incompatible)?")
_BY_HAND = "pass --kueue-binary, and the manifests and CRDs with --fleet-manifests"


@dataclass(frozen=True)
class Operator:
    name: str
    ref: str
    """A tag or a commit."""
    url: str
    """Of the folder."""
    files: Mapping[str, str | None]
    """Each with its sha256, if that is pinned."""

    @property
    def key(self) -> str:
        """Its name in the cache, which releases share. A change to the table makes a new one."""
        return f"{self.name}-{self.ref}-{hashlib.sha256(repr((self.url, self.files)).encode()).hexdigest()[:12]}"

    def fetch(self, ready: Path) -> None:
        from harness.downloads import yaml_files
        from harness.downloads.transfers import NotFoundError

        try:
            yaml_files.fetch(f"the CRDs of {self.name} {self.ref}", self.url, self.files, ready, yaml_files.crd_flaw)
        except NotFoundError as error:
            raise InfrastructureError(f"{error} If {self.name} has moved the file, {_BY_HAND}.") from None


def operators_of(modules: Mapping[str, Sequence[str]], source: str) -> Iterator[Operator]:
    """`modules` is as `modules_of` gives it. An operator that is not among them is left out."""
    used = {_MAJOR.sub("", name): each for name, each in modules.items()}
    for name, entry in tomllib.loads((clusters_folder() / "operators.toml").read_text("utf-8")).items():
        if entry["module"] not in used:
            continue
        module, version = used[entry["module"]]
        is_upstream = _MAJOR.sub("", module) == entry["module"]
        fork = _FORK.fullmatch(module)
        repository = entry["repository"] if is_upstream else fork and fork[1]
        if not repository or not (found := _REF.fullmatch(version)):
            problem = f"this Kueue has its {name} from {module} {version}, which is no tag or commit on GitHub"
            raise InputError(source, f"{problem}; {_BY_HAND}")
        ref = found["commit"] or found["tag"]
        digests = (is_upstream and entry["sha256"].get(ref)) or [None] * len(entry["files"])
        url = f"https://raw.githubusercontent.com/{repository}/{ref}/{entry['folder']}"
        yield Operator(name, ref, url, dict(zip(entry["files"], digests, strict=True)))
