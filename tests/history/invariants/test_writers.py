"""Each change is credited to the client that made it."""

import gzip

import orjson
import pytest

from harness.history.changes import Change
from harness.history.ordering import in_causal_order
from harness.links.encodings import written_uids
from harness.links.records import Request


def change(type, revision=5, api_version="batch/v1", **fields):
    metadata = {"name": "x", "namespace": "default", "uid": "u", "resourceVersion": str(revision)}
    obj = {"apiVersion": api_version, "kind": "Job", "metadata": metadata}
    return Change(time=9, cluster="w", revision=revision, type=type, object=obj | fields, previous=obj)


def write(client, verb, time=1, group="batch", resource="jobs", **fields):
    where = {"cluster": "w", "namespace": "default", "name": "x"}
    return Request(time=time, client=client, verb=verb, group=group, resource=resource, **where | fields)


def writer(changed, answered=(), unanswered=()):
    [credited] = [each for each in in_causal_order([*answered, changed], unanswered) if isinstance(each, Change)]
    return credited.writer


@pytest.mark.parametrize(("group", "resource"), [("jobset.x-k8s.io", "jobsets"), ("batch.volcano.sh", "jobs")])
def test_a_write_to_another_kind_of_the_same_name_is_not_credited(group, resource):
    other = {"group": group, "resource": resource}

    assert writer(change("DELETED"), [write("other", "delete", code=200, **other)]) == ""
    assert writer(change("MODIFIED"), unanswered=[write("other", "patch", **other)]) == ""
    assert writer(change("MODIFIED"), unanswered=[write("right", "patch"), write("other", "patch", **other)]) == "right"


def test_the_deletion_of_an_earlier_namesake_is_not_credited():
    assert writer(change("DELETED"), [write("early", "delete", code=200, uids=("earlier",))]) == ""


def test_a_write_that_changed_nothing_is_not_credited():
    answer = {"code": 200, "revision": 5, "uids": ("u",)}
    writes = [write("idle", "patch", 1, subresource="status", **answer), write("real", "patch", 2, **answer)]

    assert writer(change("MODIFIED", spec={"suspend": True}), writes) == "real"
    assert writer(change("MODIFIED"), [write("late", "patch", 10, **answer)]) == ""


def test_the_objects_in_a_compressed_answer_are_read():
    listing = {"kind": "JobList", "metadata": {}, "items": [{"metadata": {"uid": "a"}}]}

    assert written_uids(gzip.compress(orjson.dumps(listing))) == ("a",)


def test_a_client_that_speaks_protobuf_is_told_apart_by_uid_too(fleets):
    with fleets(topology="bare") as fleet:
        manager, path = fleet.manager, "/api/v1/namespaces/default/configmaps"
        maps = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}} for name in "abc"]
        a, b, c = (manager.create(each)["metadata"]["uid"] for each in maps)
        protobuf = "application/vnd.kubernetes.protobuf"
        manager.open("PATCH", f"{path}/a", {}, content_type="application/merge-patch+json", accept=protobuf).read()
        for target in (f"{path}/a", path):
            manager.open("DELETE", target, accept=protobuf).read()

        assert [each.uids for each in fleet.history.requests() if each.is_write][-3:] == [(a,), (a,), (b, c)]
