"""A user's files, and what an entry of `apply` makes of them."""

import tarfile
from pathlib import Path

from harness.documents import validated
from harness.topology.applied.entries import Entry
from harness.topology.applied.rendering import render
from harness.topology.schema import Section

VERSION = "1.33.4"


def manifest(name, kind="ConfigMap", rest=""):
    return f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}"


def large(name, kind="ConfigMap"):
    return manifest(name, kind, f"data: {{text: {name * 20_000}}}\n")


SETTINGS = """data:
  size: {{ .Values.size | quote }}
  colour: {{ .Values.colour }}
  namespace: {{ .Release.Namespace }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
"""
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: queues\nversion: 1.2.3\n",
    "chart/values.yaml": "size: 1\ncolour: red\n",
    "chart/crds/two.yaml": manifest("crd1", "CustomResourceDefinition") + "---\n" + manifest("crd2"),
    "chart/templates/settings.yaml": manifest("{{ .Release.Name }}", rest=SETTINGS),
    "chart/templates/test.yaml": manifest("test", "Pod", "  annotations: {helm.sh/hook: test}\n"),
}
OVERLAY = {
    "base/kustomization.yaml": "resources: [queues.yaml]\n",
    "base/queues.yaml": manifest("z") + "---\n" + manifest("a", "Namespace"),
    "overlays/gpu/kustomization.yaml": "resources: [../../base, own.yaml]\nnamePrefix: gpu-\n",
    "overlays/gpu/own.yaml": manifest("own"),
}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def tree():
    return {each: each.stat().st_mtime_ns for each in [Path(), *Path().rglob("*")]}


class Worker(Section):
    apply: tuple[Entry, ...] = ()


class Fleet(Section):
    workers: tuple[Worker, ...]


def entries(*apply, folder=None):
    return validated(Fleet, {"workers": [{"apply": apply}]}, "fleet.yaml", folder).workers[0].apply


def rendered(entry):
    return render(entries(entry)[0], VERSION)


def names(entry):
    return [each.obj["metadata"]["name"] for each in rendered(entry)]


def packed(to="queues-1.2.3.tgz"):
    write(CHART)
    Path(to).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(to, "w:gz") as tar:
        tar.add("chart", "queues")
    return to
