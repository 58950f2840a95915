"""RayJobs that KubeRay's controller finds invalid though its CRD takes them, and near misses that it runs."""

from harness import jobs
from harness.kube.objects import merged

_SELECTS = {"clusterSelector": {"ray.io/cluster": "shared"}}
_AUTOSCALES = {"enableInTreeAutoscaling": True}
_KEEPS = {"shutdownAfterJobFinishes": False}


def rayjob_with(name, spec=None, *, cluster=None, head=None, group=None, env=None, annotations=None):
    job = jobs.rayjob(
        name, spec=merged({"rayClusterSpec": merged(cluster or {}, {"headGroupSpec": head or {}})}, spec or {})
    )
    own = job["spec"]["rayClusterSpec"]
    own["workerGroupSpecs"] = [merged(each, group or {}) for each in own["workerGroupSpecs"]]
    for container in own["headGroupSpec"]["template"]["spec"]["containers"] if env else ():
        container["env"] = [{"name": name, "value": value} for name, value in env.items()]
    job["metadata"]["annotations"] = annotations or {}
    return job


def rules(*listed):
    """Each is a policy and its delay, after success."""
    written = [{"policy": policy, "condition": {"jobStatus": "SUCCEEDED", "ttlSeconds": ttl}} for policy, ttl in listed]
    return {"deletionStrategy": {"deletionRules": written}}


def by_result(success, failure):
    return {"deletionStrategy": {"onSuccess": {"policy": success}, "onFailure": {"policy": failure}}}


def invalid_rayjobs():
    restarts, no_containers = (
        {"template": {"spec": each}} for each in ({"restartPolicy": "Always"}, {"containers": []})
    )
    tolerant, v2 = (
        {"gcsFaultToleranceOptions": {"redisAddress": "redis:6379"}},
        {"autoscalerOptions": {"version": "v2"}},
    )
    no_cluster = jobs.rayjob("no-cluster")
    del no_cluster["spec"]["rayClusterSpec"]
    return [
        no_cluster,
        rayjob_with("n" * 48),
        rayjob_with("dotted.name"),
        rayjob_with("suspended-but-kept", {"suspend": True, **_KEEPS}),
        rayjob_with("ttl-but-kept", {"ttlSecondsAfterFinished": 1, **_KEEPS}),
        rayjob_with("no-time", {"activeDeadlineSeconds": 0}),
        rayjob_with("bad-environment", {"runtimeEnvYAML": "pip: [unclosed"}),
        rayjob_with("listed-environment", {"runtimeEnvYAML": "- pip"}),
        rayjob_with("selects-nothing", {"clusterSelector": {"team": "a"}}),
        rayjob_with("selects-and-suspends", {"suspend": True, **_SELECTS}),
        rayjob_with("selects-and-retries", {"backoffLimit": 1, **_SELECTS}),
        rayjob_with("selects-a-sidecar", {"submissionMode": "SidecarMode", **_SELECTS}),
        rayjob_with("interactive-retries", {"submissionMode": "InteractiveMode", "backoffLimit": 1}),
        rayjob_with("sidecar-configured", {"submissionMode": "SidecarMode", "submitterConfig": {}}),
        rayjob_with("sidecar-restarts", {"submissionMode": "SidecarMode"}, head=restarts),
        rayjob_with("rules-and-shutdown", rules(("DeleteCluster", 0))),
        rayjob_with("rule-repeated", rules(("DeleteCluster", 0), ("DeleteCluster", 1)) | _KEEPS),
        rayjob_with("rules-out-of-order", rules(("DeleteWorkers", 5), ("DeleteSelf", 1)) | _KEEPS),
        rayjob_with("deletes-selected", rules(("DeleteCluster", 0)) | _KEEPS | _SELECTS),
        rayjob_with("deletes-autoscaled", by_result("DeleteWorkers", "DeleteSelf"), cluster=_AUTOSCALES),
        rayjob_with("deletes-none", by_result("DeleteNone", "DeleteSelf")),
        rayjob_with("least-above-most", group={"minReplicas": 2}),
        rayjob_with("negative-least", group={"minReplicas": -1}),
        rayjob_with("empty-head", head=no_containers),
        rayjob_with("empty-group", group=no_containers),
        rayjob_with("resources-twice", group={"resources": {"CPU": "1"}, "rayStartParams": {"num-cpus": "1"}}),
        rayjob_with("labels-as-parameter", head={"rayStartParams": {"labels": "a=b"}}),
        rayjob_with("bad-label", group={"labels": {"zone": "no spaces"}}),
        rayjob_with("tolerant-twice", cluster=tolerant, annotations={"ray.io/ft-enabled": "true"}),
        rayjob_with("password-twice", cluster=tolerant, env={"REDIS_PASSWORD": "x"}),
        rayjob_with("redis-implied", env={"RAY_REDIS_ADDRESS": "redis:6379"}),
        rayjob_with("redis-user", head={"rayStartParams": {"redis-username": "me"}}),
        rayjob_with("v2-but-no-autoscaler", env={"RAY_enable_autoscaler_v2": "1"}),
        rayjob_with("v2-twice", cluster=_AUTOSCALES | v2, env={"RAY_enable_autoscaler_v2": "1"}),
        rayjob_with("v2-restarts", cluster=_AUTOSCALES | v2, group=restarts),
        rayjob_with("idle-without-v2", cluster=_AUTOSCALES, group={"idleTimeoutSeconds": 5}),
        rayjob_with("negative-idle", cluster={"autoscalerOptions": {"idleTimeoutSeconds": -1}}),
        rayjob_with("autoscaled-suspended", cluster=_AUTOSCALES, group={"suspend": True}),
        rayjob_with("old-for-tokens", cluster={"authOptions": {"mode": "token"}, "rayVersion": "2.51.0"}),
        rayjob_with(
            "kubernetes-tokens",
            cluster={"authOptions": {"mode": "token", "enableK8sTokenAuth": True}, "rayVersion": "2.55.0"},
        ),
    ]


def valid_rayjobs():
    """They are suspended, so that nothing has to run."""
    waits, v2 = {"suspend": True}, {"autoscalerOptions": {"version": "v2"}}
    return [
        rayjob_with("n" * 47, waits),
        rayjob_with("environment", {"runtimeEnvYAML": "pip: [torch]", **waits}),
        rayjob_with("deletes-by-result", by_result("DeleteWorkers", "DeleteSelf") | waits),
        rayjob_with("replicas-above-most", waits, group={"replicas": 5}),
        rayjob_with("good-label", waits, group={"labels": {"example.com/zone": "a_1"}}),
        rayjob_with("redis", waits, env={"RAY_REDIS_ADDRESS": "redis:6379"}, annotations={"ray.io/ft-enabled": "True"}),
        rayjob_with("idle", waits, cluster=_AUTOSCALES | v2, group={"idleTimeoutSeconds": 5}),
        rayjob_with("tokens", waits, cluster={"authOptions": {"mode": "token"}, "rayVersion": "2.52.0"}),
    ]
