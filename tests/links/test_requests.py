"""A link reads a request as the apiserver does. What that one then says or stores is the judge."""

import re

import orjson
import pytest

from harness import ApiError, ConflictError
from harness.kube.resources import CONFIG_MAP
from tests.links.clients import JSON, PROTOBUF, field, new_token, protobuf, send, with_token
from tests.objects import config_map

pytestmark = pytest.mark.fleet(topology="bare")

ALL = CONFIG_MAP.path("default")
ONE = f"{ALL}/a"
OLD_WATCH = "/api/v1/watch/namespaces/default/configmaps"
SELECTORS = [
    "metadata.name%3Da",
    "metadata.name==a",
    "metadata.name!=a",
    "metadata.name=",
    "metadata.name=..",
    "metadata.name=a/b",
    "metadata.name=a%25",
    "metadata.name=a=b",
    "metadata.name=a:b",
    "metadata.name=a%5C,b%5C=c%5C%5C",
    "metadata.name=a%5Cb",
    "metadata.name=a%5C",
    "metadata.name=b,metadata.name=a",
    "metadata.name=a,,",
    "metadata.name=a,nonsense",
    "metadata.name=a,b=c=d",
    "metadata.namespace=default,metadata.name=a",
    "spec.metadata.name=a",
    "metadata.name=a&fieldSelector=metadata.name=b",
    "&fieldSelector=metadata.name=b",
    "metadata.name=a;b",
]
REQUEST_LINES = [
    *(("GET", f"{path}{query}") for path in (ALL, ONE, f"{ONE}/status") for query in ("", "?watch=true")),
    *(("GET", f"{ALL}?watch{value}") for value in ("", "=", "=0", "=False", "=no", "=0&watch=1")),
    *(("GET", f"{ALL}?{watch}fieldSelector={each}") for each in SELECTORS for watch in ("", "watch=1&")),
    *(("GET", f"{OLD_WATCH}{rest}") for rest in ("", "/a", "?watch=false", "?fieldSelector=metadata.name=a")),
    ("GET", f"{ONE}?fieldSelector=metadata.name=b"),
    ("GET", f"{ALL}%2Fa"),
    ("DELETE", f"{ALL}?fieldSelector=metadata.name=a"),
    ("DELETE", f"{OLD_WATCH}/a"),
    *((method, f"{ONE}?watch=true") for method in ("POST", "PUT", "PATCH", "DELETE")),
]


def test_verbs_and_names_are_those_in_the_apiservers_refusal(fleet):
    nobody = with_token(fleet.manager, new_token(fleet.manager, "nobody"))
    ours, theirs = {}, {}

    for line in REQUEST_LINES:
        refusal = send(nobody, *line).json()
        theirs[line] = re.search(r"cannot (\w+) ", refusal["message"])[1], refusal["details"].get("name", "")
        request = fleet.history.requests(client="test")[-1]
        ours[line] = request.verb, request.name

    assert ours == theirs


def test_a_get_of_one_object_is_no_watch_whatever_it_asks(fleet):
    created = fleet.manager.create(config_map("a"))

    with fleet.inject("delay", client="test", verb="get", name="a", seconds=0.01):
        assert fleet.manager.call("GET", ONE, query={"watch": "true"}) == created


def test_a_fault_finds_a_list_and_a_watch_by_the_name_that_they_select(fleet):
    selector = {"fieldSelector": "metadata.name=a"}
    events = fleet.manager.open("GET", ALL, query={**selector, "watch": "true"})

    with fleet.inject("answer", client="test", verb="list", name="a"):
        assert fleet.manager.list("ConfigMap", "default") == []
        with pytest.raises(ApiError, match="injected"):
            fleet.manager.call("GET", ALL, query=selector)
    with fleet.inject("end-watch", client="test", name="a"):
        assert events.read() == b""


def test_a_head_is_a_read_and_never_a_stream(fleet):
    assert [send(fleet.manager, "HEAD", each).status for each in (ONE, f"{ALL}?watch=true")] == [405, 405]

    assert [each.verb for each in fleet.history.requests(client="test", resource="configmaps")] == ["get", "watch"]


def delete_options(message):
    return protobuf(b"v1", b"DeleteOptions", message)


DELETES = {
    "json": ("", JSON, b'{"dryRun": ["All"]}', True),
    "protobuf": ("", PROTOBUF, delete_options(b"\x08\x00" + field(5, b"All")), True),
    "yaml": ("", "application/yaml", b"dryRun: [All]", True),
    "query": ("?dryRun=All", JSON, b"", True),
    "empty-list": ("", JSON, b'{"dryRun": []}', False),
    "other-options": ("", PROTOBUF, delete_options(field(4, b"Background")), False),
    "query-beside-json": ("?dryRun=All", JSON, b"{}", False),
    "query-beside-protobuf": ("?dryRun=All", PROTOBUF, delete_options(b""), False),
}


@pytest.mark.parametrize("path", [ONE, ALL], ids=["one", "all"])
@pytest.mark.parametrize("style", DELETES)
def test_a_delete_is_a_dry_run_if_the_apiserver_keeps_the_object(fleet, path, style):
    query, encoding, body, is_dry = DELETES[style]
    fleet.manager.create(config_map("a"))

    assert send(fleet.manager, "DELETE", path + query, body, encoding).status == 200

    [request] = fleet.history.requests(client="test", verb="delete*")
    assert bool(fleet.manager.find("ConfigMap", "a")) == is_dry
    assert (request.dry_run, request.is_write) == (is_dry, not is_dry)


@pytest.mark.parametrize("encoding", [JSON, PROTOBUF])
def test_an_eviction_carries_a_deletes_options(fleet, encoding):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}
    fleet.manager.create({**pod, "spec": {"containers": [{"name": "a", "image": "none"}]}})
    eviction = {**pod, "apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": {"dryRun": ["All"]}}
    message = field(1, field(1, b"a")) + field(2, field(5, b"All"))
    body = orjson.dumps(eviction) if encoding == JSON else protobuf(b"policy/v1", b"Eviction", message)

    assert send(fleet.manager, "POST", "/api/v1/namespaces/default/pods/a/eviction", body, encoding).status == 201

    assert fleet.manager.find("Pod", "a")
    assert [each.dry_run for each in fleet.history.requests(subresource="eviction")] == [True]


def test_a_dry_run_does_not_set_off_a_fault_that_follows_a_commit(fleet):
    fleet.manager.create(config_map("a"))

    with fleet.expect_problem("never fired"), fleet.inject("drop-response", client="test"):
        fleet.manager.call("DELETE", ONE, {"dryRun": ["All"]})


def test_a_conflict_passes_over_a_delete_that_names_no_revision(fleet):
    revisions = {name: fleet.manager.create(config_map(name))["metadata"]["resourceVersion"] for name in "abcd"}
    preconditions = field(2, field(2, revisions["c"].encode()))

    with fleet.inject("conflict", client="test", verb="delete", times=2):
        assert send(fleet.manager, "DELETE", ONE, delete_options(b""), PROTOBUF).status == 200
        fleet.manager.call("DELETE", f"{ALL}/b", {"preconditions": {"resourceVersion": None}})
        assert send(fleet.manager, "DELETE", f"{ALL}/c", delete_options(preconditions), PROTOBUF).status == 409
        with pytest.raises(ConflictError):
            fleet.manager.call("DELETE", f"{ALL}/d", {"preconditions": {"resourceVersion": revisions["d"]}})


@pytest.mark.parametrize(
    "body",
    [b"{", b"[1]", b'{"dryRun": 1}', b'{"preconditions": 1}', b"\xff", b"[" * 5000, b"k8s\x00\x12"],
    ids=lambda body: repr(body[:20]),
)
def test_unreadable_options_are_left_to_the_apiserver(fleet, body):
    assert send(fleet.manager, "DELETE", ONE, body).status in (400, 500)
