"""A worker asks its autoscaler for nodes before it admits a job. The test plays the autoscaler."""

import pytest

from harness import is_true, jobs, set_condition

from ..support import CLUSTER_QUEUE, KUEUE, check, kueue_object, uid, wait_until_observed


def provision_first(worker):
    config = worker.create(kueue_object("ProvisioningRequestConfig", "nodes", spec={"provisioningClassName": "spot"}))
    parameters = {"apiGroup": KUEUE, "kind": config["kind"], "name": "nodes"}
    spec = {"controllerName": f"{KUEUE}/provisioning-request", "parameters": parameters}
    worker.create(kueue_object("AdmissionCheck", "nodes", spec=spec))
    checked = {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "nodes"}]}}}
    wait_until_observed(worker, worker.patch("ClusterQueue", CLUSTER_QUEUE, checked))


@pytest.mark.needs_kueue("provisioning requests")
@pytest.mark.fleet(kinds=["Job"], crds=["../add_ons.yaml"])
def test_a_job_is_admitted_once_a_workers_autoscaler_has_granted_its_request(fleet):
    granted = fleet.workers[0]
    for worker in fleet.workers:
        provision_first(worker)
    job = fleet.submit(jobs.job("train", pods=2))
    [request] = fleet.eventually(lambda: granted.list("ProvisioningRequest"))
    assert request["metadata"]["ownerReferences"][0]["uid"] == uid(job.workload_on(granted))
    assert (request["spec"]["provisioningClassName"], request["spec"]["podSets"][0]["count"]) == ("spot", 2)
    fleet.consistently(lambda: not any(is_true(job.workload_on(each), "Admitted") for each in fleet.clusters))

    set_condition(request, "Provisioned", True, "Provisioned")
    granted.update_status(request)

    assert job.wait_running() is granted
    assert (check(job.workload_on(granted), "nodes")["state"], check(job.workload)["state"]) == ("Ready", "Ready")
    assert all(is_true(job.workload_on(each), "Admitted") for each in (granted, fleet.manager))
