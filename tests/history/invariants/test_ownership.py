"""Every way to write to a worker's objects, of any kind."""

import pytest

from harness import jobs
from tests.history.invariants.scene import ORIGIN, Cases, namespace, owned_by, play, queue, with_metadata
from tests.objects import config_map

cases = Cases()
touched = cases.breaks("foreign_objects_untouched", "dispatcher@manager touched .* on worker1")


def sweep(client, kind="ConfigMap", query=""):
    client.call("DELETE", client.resource(kind).path("default") + query)


@touched
def an_unlabelled_object_is_applied_over(s):
    s.one.create(config_map("a", colour="blue"))
    s.to_one.apply(config_map("a", size="2"))


@touched
def it_is_first_given_our_label(s):
    s.one.create(config_map("a"))
    s.to_one.patch("ConfigMap", "a", {"metadata": {"labels": {ORIGIN: "multikueue"}}})


@touched
def a_workers_controller_gives_it_our_label(s):
    s.one.create(config_map("a"))
    s.controller(s.one, "local").patch("ConfigMap", "a", {"metadata": {"labels": {ORIGIN: "multikueue"}}})
    s.to_one.delete("ConfigMap", "a")


@touched
def a_collection_of_secrets_is_deleted(s):
    s.one.create({**config_map("a"), "kind": "Secret"})
    sweep(s.to_one, "Secret")


@touched
def a_collection_is_deleted_that_a_finalizer_keeps(s):
    s.one.create(with_metadata(config_map("a"), finalizers=["example.com/keep"]))
    sweep(s.to_one)


@touched
def a_last_finalizer_is_taken_off(s):
    s.one.create(with_metadata(config_map("a"), finalizers=["example.com/keep"]))
    s.one.delete("ConfigMap", "a")
    s.to_one.patch("ConfigMap", "a", {"metadata": {"finalizers": None}})


@touched
def a_status_is_written(s):
    s.one.create(jobs.rayjob("theirs"))
    s.to_one.patch("RayJob", "theirs", {"status": {"message": "hello"}}, subresource="status")


@touched
def a_pod_is_evicted(s):
    spec = jobs.job("a")["spec"]["template"]["spec"]
    s.one.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "a"}}
    s.to_one.call("POST", s.one.resource("Pod").path("default", "a", "eviction"), eviction)


@touched
def a_cluster_scoped_object_is_deleted(s):
    s.one.create(queue("theirs", 1))
    s.to_one.delete("ClusterQueue", "theirs")


@touched
def an_object_from_before_the_test_is_edited(s):
    s.to_one.patch("Namespace", "default", {"metadata": {"labels": {"a": "b"}}})


@touched
def a_namesake_has_taken_the_place_of_our_copy(s):
    s.to_one.create(config_map("a"))
    s.one.delete("ConfigMap", "a")
    s.one.create(config_map("a"))
    s.to_one.delete("ConfigMap", "a")


@touched
def our_copy_was_handed_to_another_origin(s):
    s.to_one.create(config_map("a"))
    s.one.patch("ConfigMap", "a", {"metadata": {"labels": {ORIGIN: "other"}}})
    s.to_one.delete("ConfigMap", "a")


@cases.breaks("foreign_objects_untouched", "deleted Namespace shared on worker1, and with it ConfigMap shared/a")
def our_namespace_is_deleted_with_their_object_in_it(s):
    s.to_one.create(namespace("shared"))
    s.one.create(with_metadata(config_map("a"), namespace="shared"))
    s.to_one.delete("Namespace", "shared")


@cases.correct
def our_namespace_is_deleted_with_our_objects_in_it(s):
    s.one.create(config_map("a"))
    s.to_one.create(namespace("ours"))
    s.to_one.create(with_metadata(config_map("a"), namespace="ours"))
    s.to_one.delete("Namespace", "ours")


@cases.correct
def any_of_our_controllers_may_change_our_copies_and_their_children(s):
    copy = s.to_one.create(config_map("a"))
    s.one.patch("ConfigMap", "a", {"data": {"drift": "1"}})
    s.controller(s.one, "local").create(with_metadata(config_map("child"), ownerReferences=owned_by(copy)))
    s.one.create(with_metadata(config_map("planted"), labels={ORIGIN: "multikueue"}))
    sweep(s.controller(s.hub, "second").peer("worker1"))


@cases.correct
def writes_that_change_nothing_of_theirs(s):
    theirs = s.one.create(config_map("theirs", colour="blue"))
    s.to_one.update(theirs)
    s.to_one.create(with_metadata(config_map("ours"), labels={"by": "us"}))
    sweep(s.to_one, query="?labelSelector=by%3Dus")
    sweep(s.to_one, query="?dryRun=All")
    s.one.delete("ConfigMap", "theirs")


def spread_and_delete(s, *names):
    for name in names:
        s.hub.create(config_map(name))
        s.to_one.create(config_map(name))
        s.hub.delete("ConfigMap", name)


@cases.correct
def a_controller_spreads_objects_for_good(s):
    spread_and_delete(s, "a")


@cases.breaks("nothing_orphaned", "ConfigMap default/b was left on worker1")
def a_controller_removes_only_some_of_its_copies(s):
    spread_and_delete(s, "a", "b")
    s.to_one.delete("ConfigMap", "a")


@pytest.mark.parametrize(("story", "expected"), cases.all)
def test_a_write_to_a_worker(fleets, story, expected):
    play(fleets, story, expected)
