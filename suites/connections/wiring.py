"""Steps for connecting a worker by hand."""

from ..support import KUEUE, MULTIKUEUE, kueue_object, shown

CONNECTED = "True Active: Connected"
CHECK_IS_ACTIVE = "True Active: The admission check is active"


def wait_until_shown(fleet, kind, name, start, detail=""):
    """Until its Active condition begins with `start`, as in `False BadConfig`, and has `detail` in it."""

    def is_shown():
        line = shown(fleet.manager.get(kind, name), "Active")
        assert line.startswith(start), line
        assert detail in line

    fleet.eventually(is_shown, what=f"{kind} {name} to show {start} {detail}")


def add_check(fleet, name):
    """Its config has the same name."""
    parameters = {"apiGroup": KUEUE, "kind": "MultiKueueConfig", "name": name}
    fleet.manager.create(
        kueue_object("AdmissionCheck", name, spec={"controllerName": MULTIKUEUE, "parameters": parameters})
    )


def add_config(fleet, name, *clusters):
    fleet.manager.create(kueue_object("MultiKueueConfig", name, spec={"clusters": list(clusters)}))


def add_cluster(fleet, name, source):
    fleet.manager.create(kueue_object("MultiKueueCluster", name, spec={"clusterSource": source}))


def repoint(fleet, name, source):
    fleet.manager.patch("MultiKueueCluster", name, [{"op": "replace", "path": "/spec/clusterSource", "value": source}])
