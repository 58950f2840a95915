"""A controller as a compiled one would be: a program that knows nothing of the harness, serving several clusters.

Usage: one_process.py MODE KUBECONFIG...
`wiring` has the modes. The first kubeconfig is the manager's.
"""

import base64
import json
import ssl
import sys
import threading
import time
import urllib.error
import urllib.request

import yaml

KINDS = {
    "TrainJob": "trainer.kubeflow.org/v1alpha1/namespaces/default/trainjobs",
    "TrainingRuntime": "trainer.kubeflow.org/v1alpha1/namespaces/default/trainingruntimes",
    "ClusterTrainingRuntime": "trainer.kubeflow.org/v1alpha1/clustertrainingruntimes",
    "RayJob": "ray.io/v1/namespaces/default/rayjobs",
    "RayCluster": "ray.io/v1/namespaces/default/rayclusters",
    "Workload": "kueue.x-k8s.io/v1beta2/namespaces/default/workloads",
}
# Each gives some cluster's job the count of another's.
MISCOUNTS = {"off-by-one": lambda count: count + (count > 1), "capped": lambda count: min(count, 11)}


class Client:
    def __init__(self, kubeconfig):
        with open(kubeconfig) as file:
            config = yaml.safe_load(file)
        cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        self.server = cluster["server"]
        self.tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/apply-patch+yaml"}

    def open(self, kind, rest, body=None):
        url, data = f"{self.server}/apis/{KINDS[kind]}{rest}", body and json.dumps(body).encode()
        request = urllib.request.Request(url, data, self.headers, method="PATCH" if body else "GET")
        return urllib.request.urlopen(request, context=self.tls)


def pod_counts(job, reader):
    if job["kind"] == "TrainJob":
        reference = job["spec"]["runtimeRef"]
        runtime = json.load(reader.open(reference["kind"], f"/{reference['name']}"))
        return {"node": runtime["spec"]["mlPolicy"]["numNodes"]}
    name = job.get("status", {}).get("rayClusterName")
    spec = json.load(reader.open("RayCluster", f"/{name}"))["spec"] if name else job["spec"]["rayClusterSpec"]
    return {group["groupName"]: group["replicas"] for group in spec["workerGroupSpecs"]}


def reconcile(kind, name, jobs, sizes, writer, gate=None):
    """Each of the last four is the client that one step goes through."""
    try:
        if gate:
            gate.open(kind, f"/{name}").close()
        job = json.load(jobs.open(kind, f"/{name}"))
    except urllib.error.HTTPError:
        return
    counts = {group: MISCOUNTS.get(mode, int)(count) for group, count in pod_counts(job, sizes).items()}
    writer.open("Workload", f"/{name}?fieldManager=mine", workload(job, counts)).close()


def wiring(mode, number, clients):
    """The clients with which one cluster's events are handled. With None, they are ignored."""
    own, last, next_one = clients[number], clients[-1], clients[(number + 1) % len(clients)]
    all_but_manager = (own, own, own) if number else None
    return {
        "corrected": (own, own, own),
        "leaky": (own, last, own),
        "misdirected": (last, last, last),
        "rotated": (next_one, next_one, next_one),
        "reading": (last, own, own),
        "writing": (own, own, last),
        "gated": (own, own, own, last),
        "slow": (own, own, own),
        **dict.fromkeys(MISCOUNTS, (own, own, own)),
        "idle": None,
        "deaf": all_but_manager,
        "stuck": all_but_manager,
        "polling": all_but_manager,
    }[mode]


def serve(mode, kind, own, wired):
    for line in own.open(kind, "?watch=true&resourceVersion=0"):
        name = json.loads(line)["object"]["metadata"]["name"]
        if mode == "slow" and own is clients[0]:
            # Slower than the canaries' patience, however busy the machine is: it waits for their experiment.
            experiment.wait()
        elif name.endswith("-4"):
            experiment.set()
        if wired:
            reconcile(kind, name, *wired)


def poll(kind, own):
    """It writes Workloads with no event, as a controller that resyncs does."""
    while True:
        for job in json.load(own.open(kind, ""))["items"]:
            reconcile(kind, job["metadata"]["name"], own, own, own)
        time.sleep(0.4)


def workload(job, counts):
    template = {"spec": {"containers": [{"name": "main", "image": "none"}]}}
    name, uid = job["metadata"]["name"], job["metadata"]["uid"]
    owner = {"apiVersion": job["apiVersion"], "kind": job["kind"], "name": name, "uid": uid}
    pod_sets = [{"name": each, "count": count, "template": template} for each, count in counts.items()]
    head = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload"}
    return {**head, "metadata": {"name": name, "ownerReferences": [owner]}, "spec": {"podSets": pod_sets}}


if __name__ == "__main__":
    mode, clients, experiment = sys.argv[1], [Client(path) for path in sys.argv[2:]], threading.Event()
    for number, own in enumerate(clients):
        for watched in ("TrainJob", "RayJob") if mode != "deaf" or number else ():
            threading.Thread(target=serve, args=(mode, watched, own, wiring(mode, number, clients))).start()
        if mode == "polling" and number:
            threading.Thread(target=poll, args=("RayJob", own)).start()
    print("serving", flush=True)
