"""Pulling a remote chart into the cache, through the user's mirrors."""

import hashlib
import sys
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import yaml

from harness.downloads.cache import cached
from harness.downloads.mirrors import MIRROR_VARIABLE, REGISTRY_VARIABLE, repository_of, url_of
from harness.errors import InputError
from harness.paths import cache_folder
from harness.topology.applied.entries import OCI, Chart
from harness.topology.applied.running import Runner

# Part of every folder's name: raise it when what a folder holds changes.
_FORMAT = 1
_ARCHIVE = "chart.tgz"
_INDEX_HERE = "--repository-cache=."
_REMEDY = (
    "check the address, the version and the network, or set {} to a mirror. "
    "If it needs a login, run `helm pull` yourself and name the .tgz"
)


def pulled(chart: Chart, helm: Runner) -> Path:
    """It is kept under its own address, so that it is found again whatever mirror it came through."""
    key = hashlib.sha256(repr((chart.repo, chart.chart, chart.version)).encode()).hexdigest()[:24]
    return cached(cache_folder("charts") / f"{_FORMAT}-{key}", lambda ready: _pull(chart, helm, ready)) / _ARCHIVE


def _pull(chart: Chart, helm: Runner, ready: Path) -> None:
    print(f"Fetching the chart {helm.entry} (first use only)", file=sys.stderr)
    url = _address_in(chart.repo, chart, helm) if chart.repo else str(chart.chart)
    options, variable = [f"--destination={ready}", _INDEX_HERE], MIRROR_VARIABLE
    if url.startswith(OCI):
        repository = repository_of(url.removeprefix(OCI))
        url, variable = f"{OCI}{repository}", REGISTRY_VARIABLE
        options += ["--plain-http"] if repository.is_plain_http else []
        # An index gives the tag in the address, and its version need not be spelt as the user's is.
        options += [] if ":" in repository.path else [f"--version={chart.version}"]
    helm.output("pull", *options, "--", url, remedy=_REMEDY.format(variable))
    archive = next(ready.iterdir()).rename(ready / _ARCHIVE)
    # Helm saves whatever it is sent, and a proxy's login page must not stay in the cache.
    helm.output("show", "chart", "--", archive, remedy=f"what came is no chart: {_REMEDY.format(variable)}")


def _address_in(repo: str, chart: Chart, helm: Runner) -> str:
    """`helm pull --repo` would follow the index to another host, past the mirror."""
    base = url_of(repo)
    helm.output("repo", "add", _INDEX_HERE, "--", "own", base, remedy=_REMEDY.format(MIRROR_VARIABLE))
    # Helm has checked the index. This loader leaves a version such as 1.10 as text.
    index = yaml.load((helm.scratch / "own-index.yaml").read_bytes(), yaml.CBaseLoader)
    listed = (index.get("entries") or {}).get(chart.chart) or ()
    releases = [each for each in listed if isinstance(each, dict) and each.get("urls")]
    urls = {each.get("version", "").removeprefix("v"): str(each["urls"][0]) for each in releases}
    if not (url := urls.get(str(chart.version).removeprefix("v"))):
        remedy = f"set `version` to one that it has, such as {', '.join(list(urls)[:5])}" if urls else "check `chart`"
        raise InputError(helm.entry, f"is not in the repository; {remedy}")
    if url.startswith(OCI):
        return url
    url = urljoin(f"{repo}/", url)
    # Some mirrors rewrite the index to point at themselves.
    is_mirrored = urlsplit(url).netloc.rpartition("@")[2] == urlsplit(base).netloc.rpartition("@")[2]
    return url if is_mirrored else url_of(url)
