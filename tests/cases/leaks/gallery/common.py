"""The work that the gallery's reconcilers do, which is the same in each one and its twin."""

from harness import Watch, dig


class Stamper:
    """Marks each of the test's ConfigMaps as done, through whichever client `writer` gives."""

    def __init__(self, client):
        self.client = client

    def watches(self):
        return [Watch("ConfigMap")]

    def reconcile(self, key):
        config_map = self.client.cache.find("ConfigMap", key.name, key.namespace)
        if dig(config_map, "data.state") == "new":
            self.handle(config_map)
            self.client.patch("ConfigMap", key.name, {"data": {"state": "done"}}, key.namespace)

    def handle(self, config_map):
        pass


def workload(job, counts):
    """A job's Workload, with a pod set for each of `counts`."""
    template = {"spec": {"containers": [{"name": "main", "image": "none"}]}}
    owner = {field: job[field] for field in ("apiVersion", "kind")}
    owner |= {field: job["metadata"][field] for field in ("name", "uid")}
    return {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {"name": job["metadata"]["name"], "ownerReferences": [owner]},
        "spec": {"podSets": [{"name": name, "count": count, "template": template} for name, count in counts.items()]},
    }
