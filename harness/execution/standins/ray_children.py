"""The objects that KubeRay makes for a RayCluster and for a RayJob, other than pods."""

from harness.execution.standins.raycluster_validation import ORIGIN_KIND_LABEL
from harness.execution.standins.stand_in import SERVICE, child_of
from harness.jobs.kinds.batch_job import JOB
from harness.jobs.kinds.raycluster import RAYCLUSTER
from harness.jobs.kinds.rayjob import default_submitter, submission_mode, submitter_template
from harness.kube.objects import Obj, annotations_of, clone, dig, labels_of, name_of, namespace_of

_CREATOR = ("app.kubernetes.io/created-by", "kuberay-operator")
_APPLICATION_LABEL = "app.kubernetes.io/name"
_METRICS_PORT = 8080
_USUAL_PORTS = (("client", 10001), ("dashboard", 8265), ("gcs-server", 6379), ("serve", 8000))


def head_service(cluster: Obj) -> Obj:
    head, name = cluster["spec"]["headGroupSpec"], name_of(cluster)
    application = labels_of(dig(head, "template", {})).get(_APPLICATION_LABEL, "kuberay")
    selector = {"ray.io/cluster": name, **_head_labels(name), _APPLICATION_LABEL: application} | dict([_CREATOR])
    given = clone(dig(head, "headService", {}))
    metadata = {
        "name": dig(given, "metadata.name") or f"{name}-head-svc",
        "labels": {**labels_of(given), **selector},
        "annotations": {**annotations_of(given), **dig(cluster, "spec.headServiceAnnotations", {})},
    }
    spec = {**dig(given, "spec", {}), "selector": selector, "ports": [*dig(given, "spec.ports", []), *_ports(head)]}
    if head.get("serviceType"):
        spec["type"] = head["serviceType"]
    if "headService" not in head and spec.get("type", "ClusterIP") == "ClusterIP":
        spec.update(clusterIP="None", publishNotReadyAddresses=True)
    return child_of(cluster, SERVICE, metadata, spec=spec)


def dashboard_address(cluster: Obj) -> str | None:
    """None if the head declares ports, and names none of them `dashboard`."""
    service = head_service(cluster)
    ports = [each["port"] for each in service["spec"]["ports"] if each.get("name") == "dashboard"]
    return f"{name_of(service)}.{namespace_of(service)}.svc.cluster.local:{ports[0]}" if ports else None


def job_head_service(job: Obj, cluster: Obj) -> Obj:
    """Its name stays the same from one attempt to the next."""
    spec, name = head_service(cluster)["spec"], name_of(job)
    spec["selector"][_APPLICATION_LABEL] = "kuberay"
    metadata = {"name": f"{name}-head-svc", "labels": _origin_labels(job) | _head_labels(name)}
    return child_of(job, SERVICE, metadata, spec=spec)


def job_cluster(job: Obj) -> Obj:
    spec, mode, annotations = clone(job["spec"]["rayClusterSpec"]), submission_mode(job), dict(annotations_of(job))
    if mode == "SidecarMode":
        annotations["ray.io/disable-provisioned-head-restart"] = "true"
        head = spec["headGroupSpec"]["template"]["spec"]
        head.update(restartPolicy="Never", containers=[*head["containers"], _told(default_submitter(spec), job)])
    labels = {**labels_of(job), **_origin_labels(job), "ray.io/job-submission-mode": mode}
    metadata = {"name": job["status"]["rayClusterName"], "labels": labels, "annotations": annotations}
    return child_of(job, RAYCLUSTER, metadata, spec=spec)


def submitter_job(job: Obj, cluster: Obj) -> Obj:
    """A template of the user's gets no `restartPolicy`, so without one the apiserver refuses the Job."""
    template = submitter_template(job, cluster["spec"])
    for container in dig(template, "spec.containers", [])[:1]:
        _told(container, job)
    metadata = {"name": name_of(job), "labels": _origin_labels(job) | dict([_CREATOR])}
    spec = {"backoffLimit": dig(job, "spec.submitterConfig.backoffLimit", 2), "template": template}
    return child_of(job, JOB, metadata, spec=spec)


def _told(submitter: Obj, job: Obj) -> Obj:
    status = job["status"]
    told = {"RAY_DASHBOARD_ADDRESS": status.get("dashboardURL"), "RAY_JOB_SUBMISSION_ID": status.get("jobId")}
    added = [{"name": name, "value": value or ""} for name, value in ({"PYTHONUNBUFFERED": "1"} | told).items()]
    submitter["env"] = [*dig(submitter, "env", []), *added]
    return submitter


def _ports(head: Obj) -> list[Obj]:
    numbers = {
        each.get("name") or f"{each.get('containerPort')}-port": each.get("containerPort")
        for each in dig(head, "template.spec.containers.0.ports", [])
    }
    numbers = {"metrics": _METRICS_PORT} | (numbers or dict(_USUAL_PORTS))
    return [{"name": name, "port": numbers[name], "appProtocol": "tcp"} for name in sorted(numbers)]


def _head_labels(name: str) -> dict[str, str]:
    return {"ray.io/node-type": "head", "ray.io/identifier": f"{name}-head"}


def _origin_labels(job: Obj) -> dict[str, str]:
    return {"ray.io/originated-from-cr-name": name_of(job), ORIGIN_KIND_LABEL: job["kind"]}
