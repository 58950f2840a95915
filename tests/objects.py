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


def run_of(fleet):
    """The working parts behind a fleet, which no user's test is given."""
    return fleet._expecting.__self__


def judge(fleet):
    """Raise what would fail the test whose body had just passed with this fleet."""
    run_of(fleet).judge("passed", settle=True)
    if error := decide(run_of(fleet).problems.standing()):
        raise error
