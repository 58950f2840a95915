"""Small objects and reconcilers that many tests need."""

from harness import Watch, dig
from harness.verdict import decide


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


class Copier:
    """Keeps `data.out` equal to `data.in`, in ConfigMaps that have one."""

    def __init__(self, client):
        self.client = client

    def watches(self):
        return [Watch("ConfigMap")]

    def reconcile(self, key):
        found = self.client.cache.find("ConfigMap", key.name, key.namespace)
        data = (found or {}).get("data", {})
        if "in" in data and data.get("out") != data["in"]:
            self.client.update({**found, "data": {**data, "out": data["in"]}})


def wait_copied(cluster, name, value):
    return cluster.wait("ConfigMap", name, lambda obj: dig(obj, "data.out") == value)


def judge(fleet):
    """Raise what would fail the test whose body had just passed with this fleet."""
    fleet._conclude("passed", settle=True)
    if error := decide(fleet._rig.problems.standing()):
        raise error
