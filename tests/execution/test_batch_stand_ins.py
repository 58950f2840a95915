"""What the Job, JobSet and TrainJob stand-ins do as the real controllers do, with none of those."""

import pytest

from harness import condition, dig, is_true, jobs, open_fleet
from harness.downloads.binaries import resolve_binaries
from harness.kube.objects import labels_of, name_of, uid_of

alone = pytest.mark.fleet(system="none", workers=1)
POD = "spec.replicatedJobs.0.template.spec.template.spec"


def placed(zone):
    entry = {"name": "node", "template": {"spec": {"template": {"spec": {"nodeSelector": {"zone": zone}}}}}}
    template = {"metadata": {"labels": {"zone": zone}}, "spec": {"replicatedJobs": [entry]}}
    return [{"manager": "test.example/placer", "trainingRuntimeSpec": {"template": template}}]


def test_a_trainjobs_resources_are_merged_to_run_it_and_replaced_to_count_it(fleet):
    runtime = jobs.training_runtime("torch", requests={"cpu": 1, "memory": "1Gi"})

    job = fleet.submit([runtime, jobs.trainjob("train", runtime=runtime, requests={"cpu": 2})])

    jobset = job.wait_running().get("JobSet", "train")
    assert dig(jobset, f"{POD}.containers.0.resources.requests") == {"cpu": "2", "memory": "1Gi"}
    assert dig(job.workload, "spec.podSets.0.template.spec.containers.0.resources.requests") == {"cpu": "2"}


@alone
def test_a_suspended_trainjob_takes_new_patches_and_metadata_but_not_a_new_runtime(fleet):
    worker = fleet.workers[0]
    worker.apply(jobs.training_runtime("torch", spec={"template": {"metadata": {"labels": {"team": "a"}}}}))
    worker.create(jobs.trainjob("train", runtime="torch", spec={"suspend": True, "runtimePatches": placed("east")}))
    worker.wait("JobSet", "train")
    worker.apply(jobs.training_runtime("torch", nodes=3))

    worker.patch("TrainJob", "train", {"spec": {"runtimePatches": placed("west")}})

    jobset = worker.wait("JobSet", "train", lambda each: dig(each, f"{POD}.nodeSelector") == {"zone": "west"})
    assert labels_of(jobset) == {"team": "a", "zone": "west"}
    assert dig(jobset, "spec.replicatedJobs.0.template.spec.parallelism") == 1
    fleet.consistently(lambda: len(fleet.history.requests(client="operators@*", verb="patch", resource="jobsets")) <= 2)


def test_a_jobset_has_its_jobs_service_and_defaults_by_the_time_it_runs(fleet):
    job = fleet.submit(jobs.jobset("train", jobs={"leader": 1, "workers": 2}))

    worker = job.wait_running()

    made = worker.list("Job", labels="jobset.sigs.k8s.io/jobset-name=train")
    assert list(map(name_of, made)) == ["train-leader-0", "train-workers-0", "train-workers-1"]
    assert {each["spec"]["completionMode"] for each in made} == {"Indexed"}
    assert worker.get("Service", "train")["spec"]["clusterIP"] == "None"
    assert job.on(worker)["spec"]["successPolicy"] == {"operator": "All"}
    shown = [dig(each.object, "status.replicatedJobsStatus", []) for each in fleet.history.changes("JobSet")]
    assert {sum(each["ready"] for each in counts) for counts in shown} == {0, 3}


def test_a_jobset_restarts_with_new_jobs_up_to_its_limit(fleet):
    job = fleet.submit(jobs.jobset("train", jobs={"workers": 2}, spec={"failurePolicy": {"maxRestarts": 2}}))

    for attempt in ("first", "second", "third"):
        job.fail(f"the {attempt} time")

    finished = job.wait_finished()
    failure = condition(finished, "Failed")
    assert (failure["reason"], failure["message"]) == ("ReachedMaxRestarts", "the third time")
    assert finished["status"]["restarts"] == 2
    assert len({uid_of(each.object) for each in fleet.history.changes("Job", "train-workers-0")}) == 3


@alone
def test_a_finished_jobset_goes_when_its_time_is_up(fleet):
    manifest = jobs.jobset("train", spec={"ttlSecondsAfterFinished": 1})
    dig(manifest, "spec.replicatedJobs.0.template.spec")["activeDeadlineSeconds"] = 0

    fleet.workers[0].create(manifest)

    [deletion] = fleet.eventually(lambda: fleet.history.changes("JobSet", type="DELETED"))
    assert (deletion.writer, deletion.object["status"]["terminalState"]) == ("operators@worker1", "Failed")


@pytest.mark.parametrize("build", [jobs.jobset, jobs.trainjob])
def test_a_topology_may_list_only_the_one_kind(fleets, build):
    manifest = build("train")
    with fleets(kinds=[manifest["kind"]], workers=1) as fleet:
        job = fleet.submit(manifest)

        job.succeed("all done")

        assert job.wait_finished()["status"]["conditions"][-1]["message"] == "all done"


@alone
def test_a_jobs_deadline_counts_from_its_resumption(fleet):
    worker, long_ago = fleet.workers[0], "2020-01-01T00:00:00Z"
    worker.create(jobs.job("train", pods=2, spec={"suspend": True, "activeDeadlineSeconds": 600}))
    worker.wait("Job", "train", lambda job: is_true(job, "Suspended"))
    worker.patch("Job", "train", {"status": {"startTime": long_ago}}, subresource="status")

    worker.patch("Job", "train", {"spec": {"suspend": False}})

    assert worker.wait("Job", "train", lambda job: dig(job, "status.active"))["status"]["startTime"] > long_ago
    worker.patch("Job", "train", {"spec": {"activeDeadlineSeconds": 1}})
    failed = worker.wait("Job", "train", lambda job: is_true(job, "Failed"))
    assert (condition(failed, "Failed")["reason"], failed["status"]["failed"]) == ("DeadlineExceeded", 2)


def test_with_no_garbage_collector_jobs_restart_and_return_to_a_worker(tmp_path, monkeypatch):
    binaries = resolve_binaries()
    for program in (binaries.etcd, binaries.apiserver):
        (tmp_path / program.name).symlink_to(program)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    restarts = jobs.jobset("set", spec={"failurePolicy": {"maxRestarts": 1}})

    with open_fleet(workers=1) as fleet:
        assert fleet.manager._binaries.controller_manager is None
        for manifest in (restarts, jobs.trainjob("train"), jobs.rayjob("ray"), jobs.raycluster("serve")):
            job = fleet.submit(manifest)
            job.wait_running()
            job.patch_workload({"spec": {"active": False}})
            job.wait_withdrawn()
            job.patch_workload({"spec": {"active": True}})
            job.wait_running()
            if manifest is restarts:
                job.fail()
                job.succeed()
                assert job.wait_finished()["status"]["restarts"] == 1
