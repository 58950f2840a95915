"""The cache of parsed documents."""

import json
from pathlib import Path

import pytest
import yaml

from harness import InputError
from harness.kube.manifests import read_objects
from harness.paths import cache_folder
from harness.topology.applied.parsing import cached_objects
from tests.topology.applied.project import (
    CHART,
    large,
    manifest,
    names,
    rendered,
    write,
)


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
