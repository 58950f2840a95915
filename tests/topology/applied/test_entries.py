"""The entries of `apply`, and what holds for each sort of them."""

from pathlib import Path

import pytest
import yaml

from harness import InputError
from tests.topology.applied.project import CHART, OVERLAY, Worker, entries, manifest, rendered, write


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


@pytest.mark.parametrize("file", ["plain/a.yaml", "base/queues.yaml", "chart/templates/a.yaml"])
def test_an_untidy_file_gives_what_a_clean_one_does(file):
    write(OVERLAY | CHART | {file: f"{manifest('a')}---\n{manifest('b')}"})
    clean = rendered(entry := Path(file).parts[0])
    listed = yaml.dump({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(manifest("b"))]})

    Path(file).write_text(f"# A\n---\n{manifest('a')}---\n--- # B\n{listed}---\n", "utf-8-sig", newline="\r\n")

    untidy = rendered(entry)
    assert len(untidy) == len(clean)
    assert all(each in untidy for each in clean)
