"""The admission policy that a release of Kueue has beside its manifests."""

import re
from functools import partial
from pathlib import Path

from harness.downloads.releases import RELEASES, cached_part
from harness.kube.objects import Obj, dig

POLICY_FILE = "workload-map.yaml"
POLICY_NAME = "clear-nominated-cluster-names"


def nomination_policy(version: str) -> list[Path]:
    """The release's file, or nothing if the release is too old. That a newer one lacks it is an error."""
    numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
    if not (numbers >= (0, 19, 2) or (0, 18, 6) <= numbers < (0, 19)):
        return []
    tag = f"v{version.removeprefix('v')}"
    return [cached_part(f"kueue-{tag}-policy", partial(_fetch, tag)) / POLICY_FILE]


def _fetch(tag: str, ready: Path) -> None:
    from harness.downloads import yaml_files

    yaml_files.fetch(f"the policy of Kueue {tag}", f"{RELEASES}/download/{tag}", {POLICY_FILE: None}, ready, _flaw)


def _flaw(_: str, objects: list[Obj]) -> str | None:
    """kustomize puts the binding after its policy."""
    names = {dig(each, "metadata.name") for each in objects}
    return None if any(dig(each, "spec.policyName", "") in names for each in objects) else "it binds no policy"
