"""Small objects and reconcilers that many tests need."""

import json

from harness import Watch, dig
from harness.verdict import decide


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def thing(kind, name, api_version="v1", namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def config_map_of(configuration, name, namespace):
    return thing("ConfigMap", name, "v1", namespace, data={"controller_manager_config.yaml": json.dumps(configuration)})


def saved(path, *objects):
    path.write_text("\n".join(map(json.dumps, objects)))
    return path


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
