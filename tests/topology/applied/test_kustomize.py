"""Kustomizations, built by the real kustomize."""

import subprocess
from pathlib import Path

import pytest
import yaml

from harness import InputError
from harness.downloads.tools import tool_path
from tests.topology.applied.project import OVERLAY, manifest, rendered, tree, write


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
