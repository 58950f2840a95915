"""Reading the YAML that users write."""

import codecs
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, jobs
from harness.documents import MAX_BYTES
from harness.fleet.submission import objects_in
from harness.kube.manifests import MAX_DEPTH, read_documents, read_manifests, read_objects, read_own_format

OBJECTS = [jobs.training_runtime("torch"), jobs.trainjob("train", runtime="torch")]
CLEAN = yaml.safe_dump_all(json.loads(json.dumps(OBJECTS))).encode()
BOMB = "a0: &a0 [x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("manifests") / "my job.yaml"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(CLEAN.replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(codecs.BOM_UTF8 + CLEAN, id="bom"),
        pytest.param(CLEAN.decode().encode("utf-16"), id="utf-16"),
        pytest.param(b"# mine\n" + CLEAN.replace(b"spec:\n", b"spec:  # here\n"), id="comments"),
        pytest.param(b"---\n---\n# none\n---\n" + CLEAN + b"---\n", id="empty documents"),
        pytest.param(json.dumps({"apiVersion": "v1", "kind": "List", "items": OBJECTS}).encode(), id="list"),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(path, saved):
    path.write_bytes(saved)

    assert read_objects(path) == OBJECTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("kind: A\nkind: B\n", "line 2: .*'kind' appears twice", id="repeated key"),
        pytest.param('{"a": 1, "a": 2}', "'a' appears twice", id="repeated key in JSON"),
        pytest.param("on: 1\nyes: 2\n", "line 2: .*'true' appears twice", id="keys that read alike"),
        pytest.param("a:\n\tb: 1\n", "line 2: .*indent with spaces", id="tab"),
        pytest.param("a:\xa01\nb: 2\n", "line 2: .*no-break space", id="no-break space"),
        pytest.param("a: .inf\n", "line 1: .*JSON has no number .inf", id="infinity"),
        pytest.param("~: 1\n", "line 1: .*a key must be text", id="null key"),
        pytest.param("a: !!set {b}\n", "line 1: .*means nothing to Kubernetes", id="set"),
        pytest.param("apiVersion: v1\nkind: List\nitem: []\n", "no list of `items`", id="list without items"),
        pytest.param("a: [1\n", "line 2: invalid YAML", id="syntax"),
        pytest.param("kind: A\n", "document 1: has no `apiVersion`; add it", id="no version"),
        pytest.param("kind: List\nitems: [3]\n", r"document 1, items\[0\]: is not a Kubernetes", id="item"),
        pytest.param("a: !!python/object/apply:os.getpid []\n", "line 1: invalid YAML", id="python tag"),
        pytest.param("[" * 150 + "]" * 150, f"nested deeper than the limit of {MAX_DEPTH}", id="deep"),
        pytest.param("[" * 10**5, "nested deeper|nesting depth", id="far too deep"),
        pytest.param(BOMB, "expands to more than the limit", id="aliases"),
        pytest.param("&a [*a]", "contains itself", id="cycle"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than the limit of 16 MiB", id="large"),
        pytest.param("\x00\x01", "is not text", id="binary"),
    ],
)
def test_bad_files_are_refused_by_name(path, content, message):
    path.write_text(content)

    with pytest.raises(InputError, match=f"my job.yaml: .*{message}"):
        read_objects(path)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (
            "[12:30, 1:2:3.5, 2001-01-01, =, 1e400, _1, oN]",
            ["12:30", "1:2:3.5", "2001-01-01", "=", "1e400", "_1", "oN"],
        ),
        ("[010, 0o17, 089, 0X1f, -0b11, 1_000, 1__0]", [8, 15, 89, 31, -3, 1000, 10]),
        ("[1e3, 1.0, 2., -.5, 1e-3, 1e21]", [1000, 1, 2, -0.5, 0.001, 1e21]),
        ("[9223372036854775807, 99999999999999999999]", [2**63 - 1, 1e20]),
        ("[y, N, on, Off, ~, 'y', !!str 1, !!binary aGk=]", [True, False, True, False, None, "y", "1", "hi"]),
        ("{8080: a, 010: b, on: c, 1.10: d, 'n': e}", {"8080": "a", "8": "b", "true": "c", "1.1": "d", "n": "e"}),
        ("[&m {k: 1}, {k: 2, <<: *m}, {<<: *m, k: 2}, &m 3, *m]", [{"k": 1}, {"k": 1}, {"k": 2}, 3, 3]),
        ("|\n  the file ends here", "the file ends here\n"),
    ],
)
def test_yaml_is_read_as_kubectl_reads_it(path, written, read):
    path.write_text(f"value: {written}")

    assert json.dumps(read_documents(path)) == json.dumps([{"value": read}])


def test_json_is_read_as_kubectl_reads_it(path):
    path.write_text('{\n\t"a": "\\ud83c\\udf0d \\ud83c \\/"}{"b": [1e3, 2.0]}\n---\nc: 1\n')

    assert json.dumps(read_documents(path)) == json.dumps([{"a": "\U0001f30d \ufffd /"}, {"b": [1000, 2]}, {"c": 1}])


def test_a_topology_stays_yaml_1_1(path):
    path.write_text("workers: [x, y, n]\ngc_interval: 1:30\nenv: {ON: 1e3}")

    assert read_own_format(path) == {"workers": ["x", "y", "n"], "gc_interval": 90, "env": {"ON": "1e3"}}


def test_a_list_is_known_by_its_items_and_not_by_its_name(path):
    own = {"apiVersion": "example.com/v1", "kind": "PlayList", "metadata": {"name": "road"}}
    typed = {"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": {"name": "key"}}]}
    nested = {"apiVersion": "v1", "kind": "List", "items": [typed, own, own | {"items": []}]}
    path.write_text(json.dumps(nested))
    expected = [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}, own, own | {"items": []}]

    assert objects_in(path)[1] == objects_in(nested)[1] == objects_in([nested])[1] == expected


def test_a_manifest_that_would_apply_nothing_is_refused(tmp_path):
    (empty := tmp_path / "empty.yaml").write_text("# disabled\n---\n")
    for nothing in (empty, [], {"apiVersion": "v1", "kind": "List", "items": []}, tmp_path):
        with pytest.raises(InputError, match="holds no Kubernetes object"):
            objects_in(nothing)

    (full := tmp_path / "full.yaml").write_bytes(CLEAN)
    assert read_manifests([tmp_path]) == [(full, obj) for obj in OBJECTS]


data = st.recursive(
    st.booleans() | st.integers(-(10**9), 10**9) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


@given(documents=st.lists(data, max_size=3))
def test_whatever_is_written_is_read_back(path, documents):
    path.write_text(yaml.safe_dump_all([documents], default_style='"'))
    assert read_documents(path) == [documents]

    path.write_text(json.dumps(documents, indent="\t") * 2)
    assert read_documents(path) == [documents, documents]


@given(text=st.text(alphabet="ab:-[]{}&*!?#|>'\" \n\t10._e,<=", max_size=30))
def test_any_text_gives_json_data_or_an_input_error(path, text):
    path.write_text(text)

    try:
        documents = read_documents(path)
    except InputError as error:
        documents = [str(error)]
    assert json.loads(json.dumps(documents)) == documents
