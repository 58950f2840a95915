"""Ways of breaking the examples, each with the finding that must name it."""

import shutil
from dataclasses import dataclass

from tests.inner import ROOT


@dataclass(frozen=True)
class Break:
    file: str
    """Below examples/."""
    old: str
    new: str
    cluster: str
    object: str
    cause: str
    named_file: str

    @property
    def example(self):
        return self.file.partition("/")[0]

    def make(self, examples):
        text = (path := examples / self.file).read_text()
        assert self.old in text
        path.write_text(text.replace(self.old, self.new, 1))

    def is_among(self, findings):
        wanted = {"object": self.object, "cause": self.cause, "file": self.named_file}
        return any(
            each["cluster"] == self.cluster and all(text in each[field] for field, text in wanted.items())
            for each in findings
        )


def copy_of_examples(folder):
    return shutil.copytree(ROOT / "examples", folder / "examples")


def without(kind):
    patch = f"{{$patch: delete, apiVersion: v1, kind: {kind}, metadata: {{name: any}}}}"
    return f"patches:\n  - target: {{kind: {kind}}}\n    patch: '{patch}'\nresources:\n"


ACCESS, HUB, GPU, CPU = "gitops/base/worker/access.yaml", *(f"gitops/overlays/{each}" for each in ("hub", "gpu", "cpu"))
ACCOUNT = "ServiceAccount kueue-system/multikueue"

BREAKS = {
    "a kind that the role lacks": Break(
        ACCESS, "[trainjobs]", "[trainingruntimes]", "gpu", ACCOUNT, "watch trainjobs", ACCESS
    ),
    "a verb that the role lacks": Break(
        ACCESS,
        "[rayjobs]\n    verbs: [get, list, watch, create, delete]",
        "[rayjobs]\n    verbs: [get, list, watch, create]",
        "cpu",
        ACCOUNT,
        "delete rayjobs",
        ACCESS,
    ),
    "a namespace": Break(
        f"{CPU}/kustomization.yaml",
        "  - ../../base/teams/search\n",
        "",
        "cpu",
        "Namespace search",
        "cannot use their quota",
        CPU,
    ),
    "a flavor": Break(
        f"{GPU}/queues.yaml",
        "- name: a100",
        "- name: h100",
        "gpu",
        "ClusterQueue vision",
        "ResourceFlavor h100",
        f"{GPU}/queues.yaml",
    ),
    "a runtime": Break(
        f"{GPU}/kustomization.yaml",
        "resources:\n",
        without("TrainingRuntime"),
        "gpu",
        "TrainingRuntime vision/torch-gpu",
        "is not there",
        "runtime.yaml",
    ),
    "a priority class": Break(
        f"{CPU}/kustomization.yaml",
        "resources:\n",
        without("PriorityClass"),
        "cpu",
        "PriorityClass batch",
        "is not there",
        "priorities.yaml",
    ),
    "a queue that is not dispatched": Break(
        f"{HUB}/queues.yaml",
        "  admissionChecksStrategy:\n    admissionChecks: [{name: cpu-worker}]\n",
        "",
        "hub",
        "ClusterQueue search",
        "would run on the manager",
        f"{HUB}/queues.yaml",
    ),
    "a selector": Break(
        f"{CPU}/queues.yaml",
        "{team: vision}",
        "{team: video}",
        "cpu",
        "ClusterQueue vision",
        "namespace doesn't match",
        f"{CPU}/queues.yaml",
    ),
    "a worker's name": Break(
        f"{HUB}/workers.yaml",
        "[gpu, cpu]",
        "[gpus, cpu]",
        "hub",
        "MultiKueueConfig any-worker",
        "MultiKueueCluster gpus",
        "workers.yaml",
    ),
    "quota that no worker has": Break(
        f"{GPU}/queues.yaml",
        "gpu, nominalQuota: 8",
        "gpu, nominalQuota: 0",
        "hub",
        "ClusterQueue vision",
        "nvidia.com/gpu",
        f"{HUB}/queues.yaml",
    ),
    "a runtime that fits no worker": Break(
        f"{GPU}/queues.yaml", "512Gi", "512Mi", "hub", "ClusterQueue vision", f"{GPU}/queues.yaml", f"{HUB}/queues.yaml"
    ),
    "a runtime that fits no queue": Break(
        f"{HUB}/queues.yaml", "640Gi", "640Mi", "hub", "TrainingRuntime vision/torch-gpu", "has room", "runtime.yaml"
    ),
    "a runtime that differs": Break(
        f"{GPU}/kustomization.yaml",
        "resources:",
        "images: [{name: example.com/vision/torch, newTag: '3'}]\nresources:",
        "gpu",
        "TrainingRuntime vision/torch-gpu",
        "containers.0.image",
        "runtime.yaml",
    ),
    "a dispatcher": Break(
        "gitops/base/common/kueue.yaml",
        "  origin:",
        "  dispatcherName: kueue.x-k8s.io/incremental\n  origin:",
        "hub",
        "dispatcherName",
        "no job would be offered",
        "base/common",
    ),
    "an excluded resource": Break(
        "gitops/base/common/kueue.yaml",
        "multiKueue:",
        "resources: {excludeResourcePrefixes: [nvidia.com/]}\nmultiKueue:",
        "gpu",
        "ClusterQueue vision",
        "excludeResourcePrefixes",
        f"{GPU}/queues.yaml",
    ),
    "a limit": Break(
        f"{CPU}/queues.yaml",
        "---",
        "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: caps, namespace: search},"
        " spec: {limits: [{type: Container, max: {memory: 4Gi}}]}}\n---",
        "cpu",
        "LimitRange search/caps",
        "admits no Job reindex",
        f"{CPU}/queues.yaml",
    ),
    "a field": Break(
        f"{CPU}/queues.yaml",
        "resourceGroups",
        "resourceGroup",
        "cpu",
        "ClusterQueue vision",
        "resourceGroup",
        f"{CPU}/queues.yaml",
    ),
    "a gate": Break(
        "helm/values/kueue.yaml",
        "ElasticJobsVia",
        "ElasticJobVia",
        "hub",
        "Deployment batch-system/",
        "ElasticJobVia",
        "values/kueue.yaml",
    ),
    "a setting": Break(
        "helm/values/kueue.yaml",
        "workerLostTimeout",
        "workerLostTime",
        "hub",
        "Configuration",
        "workerLostTime",
        "values/kueue.yaml",
    ),
    "a webhook's port": Break(
        "helm/values/kueue.yaml",
        "    integrations:",
        "    webhook: {port: 9444}\n    integrations:",
        "hub",
        "Service batch-system/",
        "9444",
        "values/kueue.yaml",
    ),
    "an opt-in label": Break(
        "helm/values/kueue.yaml",
        "key: team",
        "key: teams",
        "hub",
        "Namespace vision",
        "managedJobsNamespaceSelector",
        "teams.yaml",
    ),
}
