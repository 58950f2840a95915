"""`mkharness components` against the admissions of the system under test."""

import json
import subprocess
import sys
from tempfile import NamedTemporaryFile

import pytest

from harness import ApiError, dig

from ..support import CLUSTER_QUEUE, QUEUE_LABEL, kueue_object
from .generated import NAMESPACE_WITH_DEFAULTS, RESOURCES, SURROUNDINGS, generate
from .subject import amounts

# The reference counts with the same code as the command, so there this only checks how that code is wired in.
JOBS_ON_KUEUE, JOBS_ON_REFERENCE = 260, 26
SEED = 1


def predicted(objects):
    # Not pytest's tmp_path, which outlives the run.
    with NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({"apiVersion": "v1", "kind": "List", "items": objects}, file)
        file.flush()
        command = [sys.executable, "-c", "from harness.cli import main; main()", "components", "--json", file.name]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
    assert answer.returncode == 0, answer.stderr
    return {
        job["name"]: [(each["name"], each["count"], amounts(each["total"])) for each in job["components"]]
        for job in json.loads(answer.stdout)
    }


def is_available(fleet, kind):
    try:
        fleet.workers[0].resource(kind)
    except LookupError:
        return False
    return True


def create_job(fleet, cluster, job):
    def accepted():
        try:
            # Not `create`, which is strict: Kubeflow's CRDs drop pod-level resources, and that is predicted too.
            path = cluster.resource(job["kind"], job["apiVersion"]).path(job["metadata"]["namespace"])
            return cluster.call("POST", path, job)
        except ApiError as error:
            # Kueue's webhook looks a runtime up in its cache, which may not have it yet.
            if "runtime" in error.message and "not found" in error.message:
                return None
            raise

    job["metadata"]["labels"] = {QUEUE_LABEL: "user-queue"}
    fleet.eventually(accepted, what=f"{job['metadata']['name']} to be accepted")


@pytest.fixture
def elastic_jobs(request, fleet_has_kueue):
    """Kueue refuses an autoscaling RayJob without this gate. The reference has no gates."""
    if fleet_has_kueue:
        request.applymarker(pytest.mark.fleet(feature_gates={"ElasticJobsViaWorkloadSlices": True}))


@pytest.mark.usefixtures("elastic_jobs")
@pytest.mark.fleet(operators=False)
@pytest.mark.slow
def test_generated_jobs_are_admitted_with_the_pod_sets_and_totals_that_we_predict(fleet, known_bug):
    cluster = fleet.workers[0]
    drawn = generate(JOBS_ON_KUEUE if fleet.kueue_version else JOBS_ON_REFERENCE, SEED)
    kinds = {kind for kind in {each[-1]["kind"] for each in drawn} if is_available(fleet, kind)}
    drawn = [each for each in drawn if each[-1]["kind"] in kinds]
    if not fleet.kueue_version:  # The reference has no elastic jobs.
        drawn = [each for each in drawn if not dig(each[-1], "spec.rayClusterSpec.enableInTreeAutoscaling")]
    needed = [*SURROUNDINGS, *(obj for each in drawn for obj in each[:-1])]
    expected = predicted([*needed, *(each[-1] for each in drawn)])
    for obj in needed:
        cluster.create(obj)
    queue = kueue_object("LocalQueue", "user-queue", spec={"clusterQueue": CLUSTER_QUEUE})
    cluster.create(queue | {"metadata": {"name": "user-queue", "namespace": NAMESPACE_WITH_DEFAULTS}})
    cluster.set_quota(**dict.fromkeys(RESOURCES, "8P"))
    admitted = {}

    def note_admissions():
        for change in fleet.history.changes("Workload", cluster=cluster.name):
            if assignments := dig(change.object, "status.admission.podSetAssignments"):
                found = [(each["name"], each["count"], amounts(each.get("resourceUsage", {}))) for each in assignments]
                admitted.setdefault(dig(change.object, "metadata.ownerReferences.0.name"), found)
        assert not sorted(expected.keys() - admitted.keys())

    for each in drawn:
        create_job(fleet, cluster, each[-1])
    fleet.eventually(note_admissions, what="every job to be admitted", timeout=30 + len(drawn) / 2)

    assert len(expected) == len(drawn)
    wrong = {
        name: {"ours": ours, "admitted": admitted[name]} for name, ours in expected.items() if ours != admitted[name]
    }
    wrong_kinds = {job["kind"] for *_, job in drawn if job["metadata"]["name"] in wrong}
    known_bug("it misses some pod-level resources, and Ray's sidecars and default submitter", releases=["v0.18.1"])
    assert not wrong, f"{len(wrong)} of {len(expected)} jobs differ, of the kinds {sorted(wrong_kinds)}"
