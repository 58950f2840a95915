"""Rendering a Helm chart, and finding the template that each object came from."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.documents import read_bytes
from harness.downloads.mirrors import without_login
from harness.kube.manifests import parse_mapping
from harness.topology.applied.entries import Chart
from harness.topology.applied.parsing import Piece, objects_by_piece, split
from harness.topology.applied.pulling import pulled
from harness.topology.applied.running import Runner, running
from harness.topology.applied.written import Written, shown

_SOURCE = re.compile(r"---\n# Source: [^/\n]+/(.+)")
_REMEDY = "correct the chart, or its values"
_HINTS = {
    "missing in charts/": "run `helm dependency build` on the chart first",
    "release name": "set `release` to at most 53 lower-case letters, digits and dashes",
    "requires kubeVersion": "choose a version that the chart supports, with --fleet-kubernetes",
}


def template(chart: Chart, kubernetes_version: str) -> list[Written]:
    with running("helm", name_of(chart)) as helm:
        path = chart.chart if isinstance(chart.chart, Path) else pulled(chart, helm)
        options = ["--include-crds", "--skip-tests", f"--namespace={chart.namespace}", *_values_options(chart, helm)]
        if kubernetes_version != "unknown":  # As for an apiserver of the user's that does not say.
            options.append(f"--kube-version={kubernetes_version}")
        release = chart.release or _own_name(path, helm)
        output = helm.output("template", *options, "--", release, path, remedy=_REMEDY, hints=_HINTS)
    texts = split(output)
    files = list(_files(chart, texts))
    rendered = [Piece(f"{file}, as rendered", text) for file, text in zip(files, texts, strict=True)]
    by_file = zip(files, objects_by_piece(helm.entry, rendered), strict=True)
    return [Written(file, obj, chart.namespace) for file, objects in by_file for obj in objects]


def name_of(chart: Chart) -> str:
    if isinstance(chart.chart, Path):
        return shown(chart.chart)
    return without_login(f"{chart.repo}/" if chart.repo else "") + f"{chart.chart}:{chart.version}"


def _own_name(path: Path, helm: Runner) -> str:
    description = helm.output("show", "chart", "--", path, remedy="name a chart's folder or .tgz, and correct it")
    return str(parse_mapping(helm.entry, description)["name"])


def _values_options(chart: Chart, helm: Runner) -> Iterator[str]:
    """Of copies, because Helm splits a path at its commas, and parses it as a URL."""
    for index, path in enumerate(chart.values):
        (helm.scratch / (copy := f"copy-{index}-of-values.yaml")).write_bytes(read_bytes(path))
        helm.real_names[copy] = shown(path)
        yield f"--values={copy}"


def _files(chart: Chart, texts: list[str]) -> Iterator[str]:
    values = f" (with {', '.join(map(shown, chart.values))})" if chart.values else ""
    file = name = name_of(chart)
    for text in texts:
        # Of a file in crds/, only the first document has the comment.
        if source := _SOURCE.match(text):
            file = str(Path(name, source[1])) if isinstance(chart.chart, Path) else f"{name}/{source[1]}"
        yield file + values
