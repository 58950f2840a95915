"""The errors that a link makes up look like the apiserver's own."""

import orjson
import pytest
from kubernetes.client import ApiClient, ApiException, Configuration, CoreV1Api

from harness import ApiError
from harness.kube.resources import CONFIG_MAP
from harness.links.encodings import _each_field, _fields
from tests.links.clients import JSON, PROTOBUF, send
from tests.objects import config_map, run_of

pytestmark = pytest.mark.fleet(topology="bare")

ALL = CONFIG_MAP.path("default")
AS_METADATA = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
EVENTS = ["/api/v1/namespaces/default/events", "/apis/events.k8s.io/v1/events"]


@pytest.mark.parametrize(("code", "seconds"), [(429, 1), (409, None), (500, None)])
def test_only_a_429_says_when_to_try_again(fleet, code, seconds):
    with fleet.inject("answer", client="test", code=code):
        answer = send(fleet.manager, "GET", ALL)

    assert answer.headers.get("Retry-After") == (seconds and str(seconds))
    assert answer.json().get("details", {}).get("retryAfterSeconds") == seconds
    assert fleet.history.requests(client="test", code=code)[0].message == answer.json()["message"]


def test_a_client_that_heeds_a_429_gets_past_it_and_each_try_is_a_hit(fleet):
    connection = fleet.manager._connection
    token = {"BearerToken": f"Bearer {connection.token}"}
    with_defaults = Configuration(connection.server, api_key=token, ca_cert_data=connection.ca_pem, proxy="")

    with ApiClient(with_defaults) as client, fleet.inject("answer", client="test", code=429, times=2) as fault:
        assert CoreV1Api(client).list_namespaced_config_map("default").items == []

    assert len(fault.hits) == 2
    assert [each.code for each in fleet.history.requests(client="test", resource="configmaps")] == [429, 429, 200]


def test_the_harnesss_own_clients_raise_a_429_at_once(fleet):
    with fleet.inject("answer", client="test", code=429) as fault:
        with pytest.raises(ApiError, match="429 TooManyRequests"):
            fleet.manager.list("ConfigMap")
        with pytest.raises(ApiException, match="429"):
            CoreV1Api(fleet.manager.api_client).list_namespaced_config_map("default")

    assert len(fault.hits) == 2


def test_a_409_names_its_object_as_the_apiservers_does(fleet):
    created = fleet.manager.create(config_map("a"))
    fleet.manager.patch("ConfigMap", "a", {"data": {"in": "1"}})
    real = send(fleet.manager, "PUT", f"{ALL}/a", orjson.dumps(created)).json()

    with fleet.inject("answer", client="test", code=409):
        made_up = send(fleet.manager, "PUT", f"{ALL}/a", orjson.dumps(created)).json()

    assert made_up == {**real, "message": "injected by the test"}


def without_message(frame, encoding):
    """All of a watch's one event but the Status's message, which has revisions in it."""
    if encoding.startswith(JSON):
        assert frame.count(b"\n") == 1
        event = orjson.loads(frame)
        return {**event, "object": {**event["object"], "message": ""}}
    assert int.from_bytes(frame[:4]) == len(frame) - 4
    event = _fields(frame[4:])
    obj = _fields(event[2])[1]
    status = _fields(obj[4:])[2]
    texts = [each for each in _each_field(status) if each[0] in (2, 4)]
    return event[1], obj[:4], _fields(obj[4:])[1], texts, status[-3:]  # The code is last.


@pytest.mark.parametrize("encoding", [JSON, PROTOBUF, JSON + AS_METADATA, PROTOBUF + AS_METADATA])
@pytest.mark.parametrize("path", [ALL, *EVENTS])
def test_an_expired_watch_gets_the_apiservers_410_and_nothing_of_an_earlier_test(fleets, path, encoding):
    with fleets(topology="bare") as earlier:
        about = {"namespace": "default", "name": "a"}
        earlier.manager.create({"apiVersion": "v1", "kind": "Event", "metadata": about, "involvedObject": about})

    with fleets(topology="bare") as fleet:
        query = {"watch": "true", "resourceVersion": "1"}
        real = run_of(fleet).planes["manager"].admin.open("GET", ALL, query=query, accept=encoding).read()
        events = fleet.manager.open("GET", path, query={"watch": "true"}, accept=encoding)
        fleet.inject("expire-watch", client="test")

        assert without_message(events.read(), encoding) == without_message(real, encoding)
