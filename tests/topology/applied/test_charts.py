"""Charts, fetched and rendered by the real Helm."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import InputError
from harness.topology.applied.entries import Chart
from harness.topology.applied.running import running
from tests.processes import until
from tests.topology.applied.project import (
    CHART,
    VERSION,
    manifest,
    names,
    packed,
    rendered,
    tree,
    write,
)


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
