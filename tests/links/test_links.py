"""Each client has its own way in, which is recorded and revoked."""

import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.client import CustomObjectsApi

from harness import ApiError, RequestError, jobs
from harness.kube.api import Api
from harness.kube.connection import Connection
from harness.kube.resources import CONFIG_MAP, Resource
from harness.links.encodings import Framer, identify_event, identify_object, written_uids
from harness.links.records import parse_request
from tests.objects import config_map, run_of

PROTOBUF = "application/vnd.kubernetes.protobuf"
bare = pytest.mark.fleet(topology="bare")


def test_every_client_has_its_own_address_and_token(fleet):
    fleet.submit(jobs.rayjob("train")).wait_running()

    links = run_of(fleet).links.links
    assert {(link.client, link.cluster) for link in links} >= {
        ("kueue@manager", "manager"),
        ("kueue@manager", "worker1"),
        ("kueue@worker1", "worker1"),
        ("operators@worker2", "worker2"),
        ("test", "manager"),
    }
    assert len({link.connection.server for link in links}) == len(links)
    assert len({link.connection.token for link in links}) == len(links)
    assert all(link.connection.server.startswith("https://127.0.0.1:") for link in links)


def test_the_history_says_who_did_what(fleet):
    worker = fleet.submit(jobs.rayjob("train")).wait_running()

    created = [(each.cluster, each.key.kind, each.writer) for each in fleet.history.changes() if each.type == "ADDED"]
    expected = [
        ("manager", "RayJob", "test"),
        ("manager", "Workload", "kueue@manager"),
        (worker.name, "Workload", "kueue@manager"),
        (worker.name, "RayJob", "kueue@manager"),
        (worker.name, "RayCluster", f"operators@{worker.name}"),
    ]
    assert [each for each in created if each in expected] == expected
    assert fleet.history.deliveries(client="kueue@manager", cluster=worker.name, resource="rayjobs")
    assert [each.code for each in fleet.history.requests(client="test", verb="create", resource="rayjobs")] == [201]


@bare
def test_a_query_waits_for_the_answer_to_a_write_that_can_already_be_read(fleet, monkeypatch):
    link = run_of(fleet).links.link("test", "manager")
    monkeypatch.setattr(link, "_record", lambda request: threading.Timer(0.2, fleet.history.record, [request]).start())

    fleet.manager.create(config_map("early"))

    assert [each.code for each in fleet.history.requests(name="early", verb="create")] == [201]


@bare
def test_a_change_is_credited_to_its_write_before_the_answer_is_heard(fleet, monkeypatch):
    link = run_of(fleet).links.link("test", "manager")
    monkeypatch.setattr("harness.history.history._LONGEST_ANSWER", 0)
    monkeypatch.setattr(link, "_record", lambda request: request.is_write or fleet.history.record(request))

    fleet.manager.create(config_map("early"))

    assert fleet.history.requests(name="early", verb="create") == []
    assert [each.writer for each in fleet.history.changes("ConfigMap", "early")] == ["test"]


@bare
def test_each_change_has_the_state_before_it_even_if_that_is_older_than_the_test(fleet):
    for value in ("first", "second"):
        fleet.manager.patch("Namespace", "kube-public", {"metadata": {"labels": {"edit": value}}})
    fleet.manager.create(config_map("again"))
    fleet.manager.delete("ConfigMap", "again")
    fleet.manager.create(config_map("again"))

    edits = fleet.history.changes("Namespace", "kube-public")
    assert [each.previous["metadata"]["labels"].get("edit") for each in edits] == [None, "first"]
    added, deleted, added_again = fleet.history.changes("ConfigMap", "again")
    assert (deleted.type, deleted.object) == ("DELETED", added.object)
    assert (added_again.type, added_again.previous) == ("ADDED", None)


def test_the_history_holds_no_secret_data(fleet):
    assert {value for each in fleet.history.changes("Secret") for value in each.object["data"].values()} == {
        "(withheld)"
    }


@bare
def test_one_links_token_does_not_open_another(fleet):
    ours, theirs = (Connection.from_kubeconfig(each.kubeconfig.read_text()) for each in fleet.workers)

    assert Api(ours).list(CONFIG_MAP, "default") == []
    with pytest.raises(ApiError, match="401"):
        Api(replace(ours, token=theirs.token)).list(CONFIG_MAP)


def test_credentials_are_revoked_at_teardown(fleets):
    with fleets() as first:
        connections = [link.connection for link in run_of(first).links.links]

    with fleets(topology="bare") as second:
        for connection in connections:
            with pytest.raises(RequestError):
                Api(connection).call("POST", CONFIG_MAP.path("default"), config_map("late"))
        assert second.history.changes("ConfigMap") == []


def test_the_official_client_works_through_the_link(fleet):
    api = CustomObjectsApi(fleet.manager.api_client)

    [queue] = api.list_cluster_custom_object("kueue.x-k8s.io", "v1beta2", "clusterqueues")["items"]

    assert queue["metadata"]["name"] == "cluster-queue"
    assert fleet.history.requests(client="test", verb="list", resource="clusterqueues")


@bare
@pytest.mark.parametrize("encoding", ["application/json", PROTOBUF])
def test_a_watch_streams_each_event_as_it_happens(fleet, encoding):
    cluster, framer = fleet.manager, Framer(encoding == PROTOBUF)
    stream = cluster.open("GET", CONFIG_MAP.path("default"), query={"watch": "true"}, accept=encoding).read_chunked()

    for name in ("first", "second"):
        created = cluster.create(config_map(name))
        [frame] = framer.feed(next(stream))
        revision = int(created["metadata"]["resourceVersion"])
        assert identify_event(frame, encoding == PROTOBUF) == ("ADDED", ("default", name, revision))

    assert [each.name for each in fleet.history.deliveries(client="test")] == ["first", "second"]


names = st.from_regex(r"[a-z][a-z0-9.-]{0,8}", fullmatch=True).filter(
    lambda name: name not in ("watch", "namespaces", "status", "finalize")
)


@given(group=st.just("") | names, plural=names, namespace=st.just("") | names, name=names, method=st.booleans())
def test_a_request_line_is_read_back_into_its_parts(group, plural, namespace, name, method):
    path = Resource(f"{group}/v1".lstrip("/"), "Kind", plural).path(namespace, name, "status")

    request = parse_request("c", "k", "PUT" if method else "GET", f"{path}?timeout=5s")

    assert (request.group, request.resource, request.namespace, request.name) == (group, plural, namespace, name)
    assert (request.verb, request.subresource) == ("update" if method else "get", "status")


@given(messages=st.lists(st.binary(max_size=20), max_size=5), size=st.integers(1, 9), protobuf=st.booleans())
def test_frames_do_not_depend_on_how_the_stream_was_cut(messages, size, protobuf):
    frames = [len(m).to_bytes(4) + m if protobuf else m.replace(b"\n", b"") + b"\n" for m in messages]
    stream, framer = b"".join(frames), Framer(protobuf)

    assert [frame for at in range(0, len(stream), size) for frame in framer.feed(stream[at : at + size])] == frames


@given(st.binary(max_size=40))
def test_an_unreadable_body_never_raises(noise):
    for body in (noise, b"k8s\x00" + noise):
        assert isinstance(identify_object(body).name, str)
        assert isinstance(identify_event(body, True)[0], str)
        assert not written_uids(body)
    assert written_uids(b"\x1f\x8b" + noise) is None


@bare
def test_a_hidden_resource_lists_as_empty_on_that_link_alone(fleet):
    run_of(fleet).links.link("test", "manager").hidden = frozenset(["customresourcedefinitions"])

    assert fleet.manager.list("CustomResourceDefinition") == []
    assert fleet.manager.list("Namespace")
    assert fleet.workers[0].list("CustomResourceDefinition")
