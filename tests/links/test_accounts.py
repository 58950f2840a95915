"""A ServiceAccount's own token passes through a link, and no other stranger's does."""

import base64

import orjson
import pytest

from harness import ApiError
from harness.kube.api import Api
from harness.kube.rbac import GROUP
from harness.kube.resources import CONFIG_MAP
from tests.links.clients import JSON, PROTOBUF, new_token, send, with_token
from tests.objects import config_map, run_of

pytestmark = pytest.mark.fleet(topology="bare")

ALL = CONFIG_MAP.path("default")
READER = "system:serviceaccount:default:reader"


def is_answered(api, code):
    return lambda: send(api, "GET", ALL).status == code


@pytest.fixture
def reader(fleet):
    """A client whose account may list and watch the ConfigMaps of one namespace."""
    api = with_token(fleet.manager, new_token(fleet.manager, "reader"))
    named = {"apiVersion": f"{GROUP}/v1", "metadata": {"name": "reader"}}
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}
    fleet.manager.create({**named, "kind": "Role", "rules": [rule]})
    binding = {"roleRef": {"kind": "Role", "name": "reader"}, "subjects": [{"kind": "User", "name": READER}]}
    fleet.manager.create({**named, "kind": "RoleBinding", **binding})
    fleet.eventually(is_answered(api, 200))
    return api


def last_request(fleet):
    return fleet.history.requests(client="test")[-1]


def test_an_accounts_token_has_that_accounts_rights_and_no_more(fleet, reader):
    events = reader.open("GET", ALL, query={"watch": "true"})
    created = fleet.manager.create(config_map("a"))
    assert last_request(fleet).user == ""

    assert orjson.loads(events.readline())["object"] == created
    assert reader.list(CONFIG_MAP, "default") == [created]
    assert (last_request(fleet).user, last_request(fleet).message) == (READER, "")
    with pytest.raises(ApiError, match="403"):
        reader.delete(CONFIG_MAP, "a")
    with pytest.raises(ApiError, match="403"):
        reader.list(CONFIG_MAP, "kube-system")
    assert fleet.manager.get("ConfigMap", "a") == created


@pytest.mark.parametrize("encoding", [JSON, PROTOBUF])
def test_a_refusal_is_recorded_with_its_user_and_message(fleet, reader, encoding):
    for method, target in [("DELETE", f"{ALL}/a"), ("GET", "/api/v1/secrets"), ("GET", "/api/v1/secrets?watch=true")]:
        message = send(reader, method, target).json()["message"]

        answer = send(reader, method, target, encoding=encoding)

        request = last_request(fleet)
        assert answer.headers["Content-Type"] == encoding
        assert (request.code, request.user, request.message) == (403, READER, message)
        assert f'User "{READER}" cannot {request.verb}' in message


def test_a_link_that_stands_for_an_account_is_refused_until_that_exists_and_then_has_its_rights(fleet):
    link = run_of(fleet).links.link("program@manager", "manager")
    link.credentials.account = "default/reader"
    program = Api(link.connection)

    send(program, "GET", ALL)
    fleet.manager.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "reader"}})
    send(program, "GET", ALL)

    early, late = [each for each in fleet.history.requests() if each.client == link.client]
    assert [(each.code, each.user) for each in (early, late)] == [(401, READER), (403, READER)]
    assert '"reader" not found' in early.message


def test_a_token_stops_working_with_its_account(fleet, reader):
    fleet.manager.delete("ServiceAccount", "reader")

    # The apiserver remembers a good token for ten seconds.
    fleet.eventually(is_answered(reader, 401), timeout=40)

    assert (last_request(fleet).user, last_request(fleet).message) == (READER, "Unauthorized")


def test_a_token_that_the_cluster_does_not_accept_is_refused_unrecorded_and_sets_off_no_fault(fleet):
    header, claims, signature = new_token(fleet.manager, "reader").split(".")
    edited = base64.urlsafe_b64decode(claims + "==").replace(b"reader", b"writer")
    tokens = {
        "empty": "",
        "a word": "made-up",
        "the start of one": "eyJ",
        "not ASCII": "eyJé",
        "unsigned": f"{header}.{claims}.",
        "edited": f"{header}.{base64.urlsafe_b64encode(edited).decode().rstrip('=')}.{signature}",
        "for another audience": new_token(fleet.manager, "reader", audiences=["other"]),
        "another cluster's": new_token(fleet.workers[0], "reader"),
    }
    before = fleet.history.requests()

    with fleet.expect_problem("never fired"), fleet.inject("answer", client="test"):
        codes = {name: send(with_token(fleet.manager, each), "GET", ALL).status for name, each in tokens.items()}

    assert codes == dict.fromkeys(tokens, 401)
    assert fleet.history.requests() == before
