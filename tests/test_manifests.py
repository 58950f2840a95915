"""Reading the YAML that users write."""

import codecs
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, jobs
from harness.kube.manifests import MAX_BYTES, MAX_DEPTH, read_documents, read_objects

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


data = st.recursive(
    st.booleans() | st.integers(-(10**9), 10**9) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


@given(documents=st.lists(data, max_size=3))
def test_whatever_is_written_is_read_back(path, documents):
    path.write_text(yaml.safe_dump_all(documents))

    assert read_documents(path) == documents


@given(text=st.text(alphabet="ab:-[]{}&*!?#|>'\" \n\t1.<=", max_size=30))
def test_any_text_gives_json_data_or_an_input_error(path, text):
    path.write_text(text)

    try:
        documents = read_documents(path)
    except InputError as error:
        documents = [str(error)]
    assert json.loads(json.dumps(documents)) == documents
