"""Controllers whose every write a case makes by hand, so that each story has one order."""

import re

import pytest

from harness import jobs, set_condition
from tests.objects import run_of

KUEUE = "kueue.x-k8s.io"
ORIGIN = f"{KUEUE}/multikueue-origin"
QUEUE = f"{KUEUE}/queue-name"
PREBUILT = f"{KUEUE}/prebuilt-workload-name"
RUNNING = {"jobDeploymentStatus": "Running", "jobStatus": "RUNNING"}
SUCCEEDED = {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}
FAILED = {"jobDeploymentStatus": "Failed", "jobStatus": "FAILED"}


class Puppet:
    def __init__(self, client):
        self.client = client

    def watches(self):
        return []

    def reconcile(self, key):
        pass


class Scene:
    """`hub`, `one` and `two` are the test's clients. `home`, `to_one` and `to_two` are a dispatcher's."""

    def __init__(self, fleet):
        self.fleet = fleet
        self.hub, self.one, self.two = fleet.clusters
        self.home = self.controller(self.hub, "dispatcher")
        self.to_one, self.to_two = self.home.peer("worker1"), self.home.peer("worker2")

    def controller(self, cluster, name):
        return cluster.start(Puppet, name=name).reconcilers[0].client

    def findings(self):
        return [each.problem.text.splitlines()[0] for each in run_of(self.fleet).invariants.broken()]


class Cases:
    """Stories, each with the finding that it must give. A correct twin must give none at all."""

    def __init__(self):
        self.all = []

    def breaks(self, invariant, message):
        return lambda story: self._add(story, f"invariant {invariant} is broken: .*{message}")

    def correct(self, story):
        return self._add(story, None)

    def _add(self, story, expected):
        self.all.append(pytest.param(story, expected, id=story.__name__))
        return story


def play(fleets, story, expected):
    with fleets(topology="bare") as fleet:
        story(scene := Scene(fleet))
        findings = scene.findings()

    if expected:
        assert any(re.match(expected, each) for each in findings), findings
    else:
        assert findings == []


def with_metadata(obj, **fields):
    return {**obj, "metadata": {**obj["metadata"], **fields}}


def owned_by(owner):
    identity = {name: owner["metadata"][name] for name in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **identity}]


def pod(name, owner, *, requests=None, labels=None, **spec):
    metadata = {"name": name, "ownerReferences": owned_by(owner), "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, **jobs.pod_template("main", requests, **spec)}


def node(name, **labels):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def kueue_object(kind, name, **spec):
    return {"apiVersion": f"{KUEUE}/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec}


def queue(name, cpu, *, kind="ClusterQueue", limits=None, **spec):
    resources = [{"name": "cpu", "nominalQuota": str(cpu), **(limits or {})}]
    group = {"coveredResources": ["cpu"], "flavors": [{"name": "plain", "resources": resources}]}
    return kueue_object(kind, name, resourceGroups=[group], **spec)


def workload(name, *, pods=1, owner=None, **pod_set):
    """Each pod asks for one cpu."""
    template = jobs.job(name, requests={"cpu": 1})["spec"]["template"]
    made = kueue_object("Workload", name, podSets=[{"name": "main", "count": pods, "template": template, **pod_set}])
    return with_metadata(made, ownerReferences=owned_by(owner)) if owner else made


def admit(client, name, *, cpu=1, count=None, to="main", flavors=None):
    obj = client.get("Workload", name)
    share = {"name": "main", "count": count or cpu, "resourceUsage": {"cpu": str(cpu)}}
    share["flavors"] = {"cpu": "plain"} if flavors is None else flavors
    set_condition(obj, "QuotaReserved", True, "QuotaReserved")
    set_condition(obj, "Admitted", True, "Admitted")
    obj["status"]["admission"] = {"clusterQueue": to, "podSetAssignments": [share]}
    client.update_status(obj)


def withdraw(client, name):
    client.patch("Workload", name, {"status": {"admission": None, "conditions": None}}, subresource="status")


def mark(client, kind, name, type, reason, *, true=True):
    obj = client.get(kind, name)
    set_condition(obj, type, true, reason)
    client.update_status(obj)


def show(client, status, name="train"):
    client.update_status({**client.get("RayJob", name), "status": status})


def suspend(client, value, name="train", kind="Job"):
    client.patch(kind, name, {"spec": {"suspend": value}})
