"""Turning an entry of `apply` into objects, with the real kustomize and Helm."""

import json
import os
import re
import shutil
import socket
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from harness import InputError
from harness.documents import validated
from harness.downloads.tools import tool_path
from harness.kube.manifests import read_objects
from harness.paths import cache_folder
from harness.topology.applied.entries import Chart, Entry
from harness.topology.applied.parsing import cached_objects
from harness.topology.applied.rendering import render
from harness.topology.applied.running import running
from harness.topology.schema import Section
from tests.processes import until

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


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, with a cache of its own that shares the programs."""
    (cache := tmp_path / "cache").mkdir()
    (cache / "binaries").symlink_to(cache_folder("binaries"))
    monkeypatch.setenv("MKHARNESS_CACHE", str(cache))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in ("MKHARNESS_MIRROR", "MKHARNESS_REGISTRY"):
        monkeypatch.delenv(name, raising=False)
    (folder := tmp_path / "-my project, 100%").mkdir()
    monkeypatch.chdir(folder)
    return folder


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


def test_entries_are_hashable_and_pass_again_unchanged(project):
    write(CHART)
    remote = {"chart": "oci://example.com/queues", "version": "1.2.3"}

    first = entries("values.yaml", {"chart": ".", "values": "values.yaml"}, remote, folder=Path("chart"))

    values = project / "chart/values.yaml"
    assert [first[0], first[1].chart, first[1].values] == [values, project / "chart", (values,)]
    assert first[2].chart == remote["chart"]
    assert entries(*first, folder=project.parent) == first
    assert entries(*Worker(apply=first).model_dump()["apply"]) == first
    assert len(set(first)) == 3


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("gone", ": .*gone does not exist"),
        ("", ": '' is not a path"),
        (3, ": 3 is not a path"),
        ("oci://example.com/queues", ": is a URL"),
        ({}, ".chart: is missing"),
        ({"chrat": "chart"}, ".chrat: is not a known field; did you mean `chart`"),
        ({"chart": "queues", "rpeo": "https://example.com"}, ".rpeo: .*did you mean `repo`"),
        ({"chart": "chart", "value": []}, ".value: .*did you mean `values`"),
        ({"chart": "chart", "values": ["gone"]}, r".values\[0\]: .*gone does not exist"),
        ({"chart": "chart", "values": {"size": 2}}, ".values: takes a file"),
        ({"chart": "chart/crds"}, ".chart: .* has no Chart.yaml"),
        ({"chart": 3}, ".chart: 3 is not a path"),
        ({"chart": "chart", "version": "1.2.3"}, ".version: is for a remote chart"),
        ({"chart": "chart", "namespace": "A b"}, ".namespace: 'A b' is not a namespace"),
        ({"chart": "oci://example.com/queues"}, ".version: is missing"),
        ({"chart": "oci://example.com/queues:1.2.3"}, ".chart: .*with no tag"),
        ({"chart": "queues", "repo": "https://example.com", "version": 1.2}, ".version: 1.2 is not one version"),
        ({"chart": "queues", "repo": "oci://example.com"}, ".repo: must be an http"),
    ],
)
def test_a_mistake_names_its_field(entry, message):
    write(CHART)

    with pytest.raises(InputError, match=r"^fleet.yaml: workers\[0\].apply\[1\]" + message):
        entries("chart", entry)


def test_plain_files_are_named_from_the_working_folder():
    write({"plain/a.yaml": manifest("a"), "plain/below/b.yml": manifest("b"), "plain/empty.yaml": ""})

    assert [(each.file, each.namespace) for each in rendered("plain")] == [
        ("plain/a.yaml", "default"),
        ("plain/below/b.yml", "default"),
    ]


def test_a_plain_folder_with_kustomizations_or_charts_below_is_refused():
    write(OVERLAY | CHART | {"chart/charts/inner/Chart.yaml": ""})

    with pytest.raises(InputError, match=r"are no objects.* of base, chart, overlays/gpu$"):
        rendered(".")


@pytest.mark.parametrize(
    "files",
    [
        {"it/a.yaml": "# Nothing\n"},
        {"it/kustomization.yaml": "resources: []\n"},
        {"it/Chart.yaml": CHART["chart/Chart.yaml"]},
    ],
)
def test_an_entry_that_gives_no_object_is_refused(files):
    write(files)

    with pytest.raises(InputError, match=r"it: (holds|gives) no Kubernetes object"):
        rendered("it")


@pytest.mark.parametrize("spelling", ["kustomization.yaml", "kustomization.yml", "Kustomization"])
def test_a_kustomization_names_each_source_and_is_left_alone(spelling):
    write(OVERLAY)
    Path("overlays/gpu/kustomization.yaml").rename(f"overlays/gpu/{spelling}")
    before = tree()

    written = rendered("overlays/gpu")

    assert {each.obj["metadata"]["name"]: each.file for each in written} == {
        "a": "base/queues.yaml (through overlays/gpu)",
        "gpu-z": "base/queues.yaml (through overlays/gpu)",
        "gpu-own": "overlays/gpu/own.yaml (through overlays/gpu)",
    }
    assert rendered(f"overlays/gpu/{spelling}") == written
    assert tree() == before


@pytest.mark.parametrize(
    "more",
    [
        "sortOptions: {order: fifo}",
        "buildMetadata: [originAnnotations, managedByLabel]",
        "configMapGenerator: [{name: made, literals: [a=b]}]",
        "commonAnnotations: {team: ml}",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component",
    ],
)
def test_the_objects_are_those_of_a_plain_build(more):
    write(OVERLAY | {"overlays/gpu/kustomization.yaml": OVERLAY["overlays/gpu/kustomization.yaml"] + more})

    plain = subprocess.check_output([tool_path("kustomize"), "build", "overlays/gpu"])

    written = rendered("overlays/gpu")
    assert [each.obj for each in written] == list(yaml.safe_load_all(plain))
    assert all(Path(each.file.partition(" (")[0]).is_file() for each in written)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_that_kustomize_would_cut_short_is_refused(encoding, newline):
    write(OVERLAY)
    Path("base/queues.yaml").write_text(OVERLAY["base/queues.yaml"], encoding, newline=newline)

    with pytest.raises(InputError, match=r"^base/queues\.yaml: kustomize would drop documents"):
        rendered("overlays/gpu")


@pytest.mark.parametrize("file", ["plain/a.yaml", "base/queues.yaml", "chart/templates/a.yaml"])
def test_an_untidy_file_gives_what_a_clean_one_does(file):
    write(OVERLAY | CHART | {file: f"{manifest('a')}---\n{manifest('b')}"})
    clean = rendered(entry := Path(file).parts[0])
    listed = yaml.dump({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(manifest("b"))]})

    Path(file).write_text(f"# A\n---\n{manifest('a')}---\n--- # B\n{listed}---\n", "utf-8-sig", newline="\r\n")

    untidy = rendered(entry)
    assert len(untidy) == len(clean)
    assert all(each in untidy for each in clean)


def test_a_linked_kustomization_names_the_real_files():
    write(OVERLAY)
    Path("link").symlink_to("overlays/gpu")

    assert rendered("link")[0].file == "base/queues.yaml (through link)"


@pytest.mark.parametrize(
    ("kustomization", "message"),
    [
        ("resources: [gone.yaml]", "correct the kustomization.*It said:.*gone.yaml"),
        ("resources: [../base/queues.yaml]", "a kustomization of their own"),
        ("helmCharts: [{name: queues}]", "list each chart in `apply`"),
        ("generators: [plugin.yaml]", "plugins are never run"),
    ],
)
def test_what_kustomize_refuses_has_a_remedy(kustomization, message, project):
    function = "  annotations:\n    config.kubernetes.io/function: 'exec: {path: ./plugin}'\n"
    write(OVERLAY | {"it/kustomization.yaml": kustomization, "it/plugin.yaml": manifest("own", "Plugin", function)})
    write({"it/plugin": f"#!/bin/sh\ntouch '{project}/ran'\n"})
    Path("it/plugin").chmod(0o755)
    before = tree()

    with pytest.raises(InputError, match=f"(?s)^it: `kustomize build` failed; .*{message}"):
        rendered("it")

    assert tree() == before


def packed(to="queues-1.2.3.tgz"):
    write(CHART)
    Path(to).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(to, "w:gz") as tar:
        tar.add("chart", "queues")
    return to


@pytest.mark.parametrize("entry", ["chart", "chart/Chart.yaml", "queues-1.2.3.tgz", {"chart": "queues-1.2.3.tgz"}])
def test_a_chart_with_its_defaults_has_crds_and_no_tests(entry):
    packed()

    assert sorted(names(entry)) == ["crd1", "crd2", "queues"]


def test_a_chart_takes_values_in_order_and_nothing_from_the_user(project, monkeypatch):
    write(CHART | {"-a, b%.yaml": "size: 2\ncolour: blue\n", "gpu.yaml": "size: 3\n", "home/.kube/config": "{"})
    monkeypatch.setenv("HOME", str(project / "home"))
    monkeypatch.setenv("KUBECONFIG", str(project / "home/.kube/config"))
    monkeypatch.setenv("HELM_CACHE_HOME", str(project / "home"))
    before = tree()

    written = rendered({"chart": "chart", "values": ["-a, b%.yaml", "gpu.yaml"], "release": "own", "namespace": "ml"})

    by_name = {each.obj["metadata"]["name"]: each for each in written}
    assert by_name["own"].obj["data"] == {"size": "3", "colour": "blue", "namespace": "ml", "kubernetes": f"v{VERSION}"}
    assert by_name["own"].file == "chart/templates/settings.yaml (with -a, b%.yaml, gpu.yaml)"
    assert by_name["crd2"].file.startswith("chart/crds/two.yaml ")
    assert {each.namespace for each in written} == {"ml"}
    assert tree() == before


@pytest.mark.parametrize(
    ("files", "fields", "message"),
    [
        ({"chart/templates/bad.yaml": '{{ fail "no GPU" }}'}, {}, "chart: `helm template` failed; correct.*no GPU"),
        ({"gpu.yaml": "a: [\n"}, {"values": "gpu.yaml"}, "chart: .*failed to parse gpu.yaml"),
        ({}, {"release": "--help"}, 'chart: .*set `release`.*"--help"'),
        ({"chart/Chart.yaml": CHART["chart/Chart.yaml"] + "dependencies: [{name: b}]"}, {}, ".*dependency build` on"),
        ({"chart/Chart.yaml": CHART["chart/Chart.yaml"] + "kubeVersion: '>1.40'"}, {}, ".*--fleet-kubernetes"),
        ({"chart/templates/bad.yaml": "a: b"}, {}, "chart/templates/bad.yaml, as rendered: .*no `apiVersion`"),
        ({"chart/templates/bad.yaml": manifest("a", rest=f"a: {'[' * 101}{']' * 101}")}, {}, ".*nested deeper"),
    ],
)
def test_what_is_wrong_with_a_chart_has_a_remedy(files, fields, message):
    write(CHART | files)

    with pytest.raises(InputError, match=f"(?s)^{message}"):
        rendered({"chart": "chart", **fields})


def test_a_tool_that_hangs_is_ended():
    with running("helm", "chart", seconds=0.2) as helm:
        os.mkfifo(helm.scratch / "never.tgz")

        with pytest.raises(InputError, match=r"chart: `helm template` did not end in 0\.2 seconds"):
            helm.output("template", "./never.tgz", remedy="")


@pytest.fixture
def served():
    """The URL of the working folder's `served`."""
    handler = partial(SimpleHTTPRequestHandler, directory=Path("served").absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        (thread := threading.Thread(target=server.serve_forever, args=[0.01])).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


@pytest.fixture
def nowhere():
    """An address of the test's own that refuses connections."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


def publish(folder, url):
    release = {"apiVersion": "v2", "name": "queues", "version": "1.2.3", "urls": [url]}
    write({f"{folder}/index.yaml": json.dumps({"apiVersion": "v1", "entries": {"queues": [release]}})})


@pytest.mark.parametrize("url", ["q.tgz", "/charts/q.tgz", "http://{nowhere}/charts/q.tgz", "{mirror}/charts/q.tgz"])
def test_a_repositorys_chart_comes_through_the_mirror_once(served, nowhere, monkeypatch, url):
    packed("served/mirror/charts/q.tgz")
    publish("served/mirror/charts", url.format(nowhere=nowhere, mirror=f"{served}/mirror"))
    monkeypatch.setenv("MKHARNESS_MIRROR", f"{served}/mirror")
    entry = {"chart": "queues", "repo": f"http://me:password@{nowhere}/charts/", "version": "1.2.3"}

    written = rendered(entry)

    assert written[-1].file == f"http://{nowhere}/charts/queues:1.2.3/templates/settings.yaml"
    monkeypatch.delenv("MKHARNESS_MIRROR")
    assert rendered(entry) == written


def test_a_failed_pull_has_a_remedy_and_is_not_kept(served, nowhere):
    publish("served", "q.tgz")
    write({"served/q.tgz": "<html>Log in</html>"})
    entry = {"chart": "queues", "repo": served, "version": "1.2.3"}

    for change, message in [
        ({"version": "2.0.0"}, "such as 1.2.3"),
        ({"chart": "other"}, "check `chart`"),
        ({"repo": f"http://me:password@{nowhere}"}, "MKHARNESS_MIRROR"),
        ({"repo": None, "chart": f"oci://{nowhere}/queues"}, "MKHARNESS_REGISTRY"),
        ({}, "is no chart"),
    ]:
        with pytest.raises(InputError, match=message) as raised:
            rendered(entry | change)
        assert "password" not in str(raised.value)

    packed("served/q.tgz")
    assert "queues" in names(entry)


@pytest.fixture
def registry(tmp_path):
    if not shutil.which("docker-registry"):
        pytest.skip("needs docker-registry")
    config = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": "127.0.0.1:0"}}
    (tmp_path / "registry.yaml").write_text(json.dumps(config))
    command, log = ["docker-registry", "serve", tmp_path / "registry.yaml"], tmp_path / "registry.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            yield until(lambda: re.search(r"listening on ([\d.:]+)", log.read_text()), 60)[1]
        finally:
            server.kill()


def test_a_registrys_chart_comes_through_the_mirror_once(registry, nowhere, served, monkeypatch):
    with running("helm", "the test") as helm:
        helm.output("push", Path(packed()).absolute(), f"oci://{registry}/mirror/charts", "--plain-http", remedy="")
    monkeypatch.setenv("MKHARNESS_REGISTRY", f"{registry}/mirror")
    publish("served", f"oci://{nowhere}/charts/queues:1.2.3")
    chart = Chart(chart=f"oci://{nowhere}/charts/queues", version="1.2.3")

    assert "queues" in names(chart)
    assert "queues" in names({"chart": "queues", "repo": served, "version": "1.2.3"})
    monkeypatch.delenv("MKHARNESS_REGISTRY")
    assert "queues" in names(chart)


def in_cache():
    return [each.read_text() for each in cache_folder("manifests").glob("*/value.json")]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(f"\ufeff# A\n---\n{large('a')}---\n--- # B\n{manifest('b')}".replace("\n", "\r\n"), id="untidy"),
        pytest.param(f"%YAML 1.1\n---\n{large('a')}", id="directive"),
        pytest.param(f"{json.dumps(yaml.safe_load(large('a')))}\n---\n{manifest('b')}", id="JSON"),
        pytest.param(large("a") + "b: |\n  ---\n  c\n---d: [1.5, 1e30, 0777, y]\n", id="dashes"),
        pytest.param("---\n".join(manifest(f"a{number}") for number in range(500)), id="many"),
    ],
)
def test_the_cache_changes_no_result(text):
    write({"a.yaml": text})

    assert [cached_objects(Path("a.yaml")) for _ in range(2)] == [read_objects(Path("a.yaml"))] * 2


def test_a_mistake_is_placed_in_the_whole_file():
    write({"a.yaml": f"{large('a')}---\na: b\na: c\n"})

    with pytest.raises(InputError, match=r"a\.yaml: line 8: .*appears twice"):
        rendered("a.yaml")


def test_the_limit_on_values_holds_for_all_documents_together():
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 7))
    write({"a.yaml": "---\n".join([manifest("a", rest=f"a0: &a0 1\n{levels}")] * 2)})

    with pytest.raises(InputError, match="more than the limit"):
        rendered("a.yaml")


def test_files_and_charts_cache_large_documents_once_and_never_a_secret():
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(large("hidden", "Secret"))]})
    small = [manifest(f"a{number}") for number in range(500)] + [manifest("hidden", "'Secret'")]
    write(CHART | {"chart/templates/large.yaml": f"{large('a')}---\n{large('hidden', 'Secret')}"})
    write({"plain/list.json": listed, "plain/small.yaml": "---\n".join(small), "plain/large.yaml": large("b")})

    for entry in ("plain", {"chart": "chart", "release": "one"}, {"chart": "chart", "release": "two"}):
        assert "hidden" in names(entry)

    assert len(in_cache()) == 2
    assert "hidden" not in "".join(in_cache())
