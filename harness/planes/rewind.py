"""Putting a used plane back to its baseline, or saying why that cannot be trusted."""

from collections.abc import Iterable

from harness.errors import InfrastructureError
from harness.kube import rbac
from harness.kube.objects import Obj, is_terminating, revision_of
from harness.kube.resources import NAMESPACE, Resource, group_of
from harness.planes.authorizer import wait_for_authorizer
from harness.planes.plane import Plane

# The apiserver builds in-memory state from these, and follows their removal late or not at all.
_BEYOND_REWINDING = (
    "/registry/apiextensions.k8s.io/",
    "/registry/apiregistration.k8s.io/",
    "/registry/validatingadmissionpolic",
    "/registry/mutatingadmissionpolic",
    "/registry/servicecidrs/",
)
_CATCH_UP_TIMEOUT = 20.0


def rewind(plane: Plane) -> str | None:
    """Delete what the test added. Returns None if the plane is pristine again, else why it is not.

    Deleting in etcd skips finalizers and webhooks; the apiserver follows by watch.
    """
    if plane.death():
        return "one of its programs exited"
    try:
        return _rewind(plane)
    except InfrastructureError as error:
        return str(error)


def _rewind(plane: Plane) -> str | None:
    newest = max(plane.baseline.values())
    added, count = plane.etcd.changes_since(newest)
    if edited := added & plane.baseline.keys():
        return f"{min(edited)} was edited"
    if count - len(added) != len(plane.baseline):
        return "a built-in object was deleted"
    if lasting := [key for key in added if key.startswith(_BEYOND_REWINDING)]:
        return f"{lasting[0]} was added"
    deleted = plane.etcd.delete(sorted(added))
    if any(obj["kind"] == NAMESPACE.kind and is_terminating(obj) for _, obj in deleted):
        return "the namespace controller may still be emptying a namespace"
    _wait_for_watch_caches(plane, deleted)
    if any(group_of(obj["apiVersion"]) == rbac.GROUP for _, obj in deleted):
        wait_for_authorizer(plane.admin, plane.wait_until)
    # No key is newer than the baseline and none is missing, so every value is the baseline's own.
    if plane.etcd.changes_since(newest) != (set(), len(plane.baseline)):
        return "it was written to during the rewind"
    return None


def _wait_for_watch_caches(plane: Plane, deleted: Iterable[tuple[int, Obj]]) -> None:
    """client-go's first list is served from the watch cache, however stale, so that must catch up too."""
    last_deletion: dict[Resource, int] = {}
    for revision, obj in deleted:
        resource = plane.catalog.find(obj["kind"], obj["apiVersion"]) or plane.catalog.find(obj["kind"])
        # Events have no watch cache.
        if resource and resource.kind != "Event":
            last_deletion[resource] = revision
    newest_in_baseline = max(plane.baseline.values())

    def caught_up() -> bool:
        for resource, revision in list(last_deletion.items()):
            listing = plane.admin.call("GET", resource.path(), query={"resourceVersion": "0"})
            stale = any(revision_of(item) > newest_in_baseline for item in listing["items"])
            if revision_of(listing) >= revision and not stale:
                del last_deletion[resource]
        return not last_deletion

    plane.wait_until(caught_up, "the watch caches to follow the rewind", timeout=_CATCH_UP_TIMEOUT)
