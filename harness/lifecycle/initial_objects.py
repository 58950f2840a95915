"""A topology's `objects`: there when its reconcilers start, and yet seen by those reconcilers' webhooks."""

from collections.abc import Sequence

from harness.controllers.controllers import users_controllers
from harness.fleet.cluster import Cluster
from harness.kube.errors import ApiError
from harness.kube.objects import Obj, name_of, namespace_of, revision_of, uid_of
from harness.kube.resources import Resource
from harness.lifecycle.run import FleetRun
from harness.planes.plane import Plane

Placed = tuple[str, Obj, Cluster]
"""Where an object was written down, the object, and the cluster that it is for."""


def start_among(objects: Sequence[Placed], wired: Sequence[Placed], run: FleetRun) -> None:
    """Apply the objects and start the reconcilers. Which webhooks those have is known only then."""
    __tracebackhide__ = True
    stored: list[Obj | None] = [obj for _, obj, _ in wired]
    refusals = []
    for each in objects:
        try:
            stored.append(run.fleet._submitter.apply(*each))
        except (ApiError, LookupError) as error:  # A webhook may complete it, or a reconciler make what it needs.
            stored.append(None)
            refusals.append(f"{each[0]} could not be applied before the reconcilers started: {error}")
    try:
        run.controllers.start(users_controllers(run.spec.topology, run.envs), run.planes)
    except Exception as error:
        for refusal in dict.fromkeys(refusals):
            error.add_note(refusal)
        raise
    for (source, obj, cluster), early in zip([*wired, *objects], stored, strict=True):
        if early:
            resource = cluster.resource(early["kind"], early["apiVersion"])
            if not run.controllers.has_webhook_for(resource, cluster.name):
                continue
            _take_back(run.planes[cluster.name], resource, early)
        run.fleet._submitter.apply(source, obj, cluster)


def _take_back(plane: Plane, resource: Resource, obj: Obj) -> None:
    """In etcd, so that no finalizer or webhook has a say. What the plane was booted with stays."""
    ending = "/".join(["", *filter(None, [namespace_of(obj), name_of(obj)])])
    added = [key for key in plane.etcd.revisions().keys() - plane.baseline.keys() if key.endswith(ending)]
    deleted = plane.etcd.delete(key for key in added if plane.etcd.uid_at(key) == uid_of(obj))

    def is_cached() -> bool:
        listing = plane.admin.call("GET", resource.path(), query={"resourceVersion": "0"})
        return all(revision_of(listing) >= revision for revision, _ in deleted)

    # Otherwise the webhook would be asked about an update first.
    plane.wait_until(is_cached, f"the watch cache to drop {obj['kind']} {name_of(obj)}")
