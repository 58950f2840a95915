"""What the reference does not do skips a test by name."""

import pytest

from harness import jobs
from harness.jobs.registry import Kinds, built_in_kinds
from harness.kube.objects import merged
from harness.systems.reference.gaps import GAPS, gap_met_by
from suites.support import KUEUE, QUEUE_LABEL, bare_workload, kueue_object
from tests.inner import CASES, ROOT, run_pytest


def queue(**spec):
    return kueue_object("ClusterQueue", "main", spec=spec)


def queued(job, **metadata):
    return merged(job, {"metadata": merged({"labels": {QUEUE_LABEL: "team"}}, metadata)})


def annotated(name, value):
    return queued(jobs.job("train"), annotations={f"{KUEUE}/{name}": value})


def with_pods(**template):
    job = jobs.jobset("train")
    job_spec = job["spec"]["replicatedJobs"][0]["template"]["spec"]
    job_spec["template"] = merged(job_spec["template"], template)
    return queued(job)


def with_check(**fields):
    return bare_workload("train") | {"status": {"admissionChecks": [{"name": "budget", **fields}]}}


def with_pod_set(**fields):
    workload = bare_workload("train")
    workload["spec"]["podSets"][0] |= fields
    return workload


def core(kind, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "any"}, **fields}


def gap(obj):
    served = Kinds(kind for kind in built_in_kinds() if kind.name in ("Job", "JobSet", "RayJob"))
    return gap_met_by(obj, served, lambda key: key.name == "team")


USES = [
    ("cohorts", kueue_object("Cohort", "all")),
    ("cohorts", queue(cohortName="all")),
    ("cohorts", queue(resourceGroups=[{"flavors": [{"resources": [{"name": "cpu", "lendingLimit": 0}]}]}])),
    ("fair sharing", kueue_object("LocalQueue", "team", spec={"fairSharing": {"weight": "2"}})),
    ("fair sharing", queue(admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})),
    ("flavor fungibility", queue(flavorFungibility={"whenCanPreempt": "MayStopSearch"})),
    ("concurrent admission", queue(concurrentAdmissionPolicy={"migration": {"mode": "TryPreferredFlavors"}})),
    ("topology-aware scheduling", kueue_object("Topology", "racks")),
    ("topology-aware scheduling", kueue_object("ResourceFlavor", "racked", spec={"topologyName": "racks"})),
    ("topology-aware scheduling", with_pods(metadata={"annotations": {f"{KUEUE}/podset-preferred-topology": "rack"}})),
    ("topology-aware scheduling", with_pod_set(topologyRequest={"required": "rack"})),
    ("elastic jobs", annotated("elastic-job", "true")),
    ("partial admission", annotated("job-min-parallelism", "1")),
    ("partial admission", with_pod_set(minCount=1)),
    ("maximum execution time", queued(jobs.rayjob("train"), labels={f"{KUEUE}/max-exec-time-seconds": "9"})),
    ("maximum execution time", bare_workload("train", maximumExecutionTimeSeconds=9)),
    ("dynamic resource allocation", with_pods(spec={"resourceClaims": [{"name": "gpu"}]})),
    ("admission gates", annotated("admission-gated-by", "example.com/approver")),
    ("priority boost", annotated("priority-boost", "5")),
    ("queueing by pods", queued(core("Pod"))),
    ("queueing by pods", queued(core("StatefulSet", apiVersion="apps/v1"))),
    ("preemption gates", bare_workload("train", preemptionGates=[{"name": "example.com/gate"}])),
    ("delayed retries", with_check(requeueAfterSeconds=5)),
    ("pod set updates", with_check(podSetUpdates=[{"name": "main"}])),
    ("provisioning requests", kueue_object("ProvisioningRequestConfig", "nodes")),
    ("check of a LimitRange's bounds", core("LimitRange", spec={"limits": [{"max": {"cpu": "1"}}]})),
    ("quota automation", kueue_object("MultiKueueConfig", "workers", spec={"quotaManagement": "Automated"})),
    (
        "ClusterProfiles",
        kueue_object("MultiKueueCluster", "a", spec={"clusterSource": {"clusterProfileRef": {"a": 1}}}),
    ),
]
OWNER = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "name": "train", "controller": True}
HARMLESS = [
    queue(cohortName="", flavorFungibility={"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"}),
    annotated("elastic-job", "false"),
    with_pods(spec={"resourceClaims": []}),
    with_pod_set(topologyRequest={"podIndexLabel": "index"}),
    core("LimitRange", spec={"limits": [{"default": {"cpu": "1"}}]}),
    core("Topology", apiVersion="example.com/v1"),
    core("Pod"),
    queued(core("Pod"), ownerReferences=[OWNER]),
    merged(annotated("elastic-job", "true"), {"metadata": {"labels": {QUEUE_LABEL: "nowhere"}}}),
]


@pytest.mark.parametrize(("feature", "obj"), USES, ids=[feature for feature, _ in USES])
def test_an_object_that_asks_for_a_missing_feature_is_named_with_it(feature, obj):
    assert gap(obj).startswith(f"{feature} (")
    assert obj["kind"] in gap(obj)


def test_an_object_that_only_resembles_one_is_let_through():
    assert [gap(obj) for obj in HARMLESS] == [""] * len(HARMLESS)


def test_the_manual_lists_each_missing_feature():
    manual = (ROOT / "docs" / "kueue.md").read_text().lower()

    assert [each.feature for each in GAPS if f"| {each.feature.lower()} |" not in manual] == []


def test_a_test_skips_however_the_object_arrives_and_whatever_it_does_then(tmp_path):
    run = run_pytest(tmp_path, CASES / "core" / "unimplemented.py")

    expected = {
        "test_submitted": "elastic jobs (annotations.kueue.x-k8s.io/elastic-job=true in Job default/train)",
        "test_patched_and_never_waited_for": "cohorts (spec.cohortName in ClusterQueue cluster-queue)",
        "test_sent_by_another_client_and_then_failing": "topology-aware scheduling (Topology racks)",
        "test_caught": "partial admission",
        "test_in_a_fixture": "cohorts",
        "test_in_the_topologys_objects": "cohorts (spec.cohortName in ClusterQueue shared)",
        "test_in_a_clusters_apply": "cohorts (spec.cohortName in ClusterQueue shared)",
        "test_in_a_kubeconfig": "proxies or impersonation",
    }
    for name, text in expected.items():
        case = run.cases[name]
        assert (case.outcome, f"the reference has no {text}" in case.text) == ("skipped", True), (name, case.text)
    assert run.cases["test_with_nothing_missing"].outcome == "passed"
    assert run.cases["test_beside_a_finding"].outcome == "failure"
    assert "invariant nothing_is_allowed is broken" in run.cases["test_beside_a_finding"].text
