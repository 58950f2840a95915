"""What each kind reads from a manifest, and the statuses that its stand-in shows."""

import pytest

from harness import jobs
from harness.jobs.registry import built_in_kinds
from harness.jobs.usage import format_amounts, parse_amounts
from harness.kube.objects import clone, ensure
from suites.kinds.subject import amounts

KINDS = pytest.mark.parametrize("kind", list(built_in_kinds()), ids=lambda kind: kind.name)
SUSPENDED_BY_SPEC = [each for each in built_in_kinds() if not each.needs_pods]
QUEUED = {"kueue.x-k8s.io/queue-name": "main"}
SIDECAR = {"name": "logs", "resources": {"limits": {"cpu": "100m"}}}


def test_there_are_twenty_two_kinds_of_which_kueue_has_integrations_for_seventeen():
    others = [kind.name for kind in built_in_kinds() if not kind.kueue_framework]

    assert len(list(built_in_kinds())) == 22
    assert others == ["MXJob", "ExternalJob", "SparkApplication", "FlinkDeployment", "VolcanoJob"]


@KINDS
def test_the_example_takes_what_it_says(kind, components):
    example = kind.example("x")
    example.manifest["metadata"]["labels"] = QUEUED

    [job] = components([*kind.prerequisites(example.manifest), example.manifest]).jobs

    assert {each["name"]: each["count"] for each in job["components"]} == example.pods
    assert amounts(job["total"]) == amounts(example.total)


@pytest.mark.parametrize("kind", SUSPENDED_BY_SPEC, ids=lambda kind: kind.name)
def test_policy_is_set_and_the_remote_copy_goes_back_to_the_operator(kind):
    job = kind.example("x").manifest
    kind.set_policy(job, suspend=True, managedBy="someone.example/else")
    assert (kind.is_suspended(job), kind.managed_by(job)) == (True, "someone.example/else")
    assert not [field for field in kind.annotated_policy if field in str(job["spec"])]

    kind.prepare_remote_copy(job)
    kind.set_policy(job, suspend=False)
    assert (kind.is_suspended(job), kind.managed_by(job)) == (False, kind.operator)


@pytest.mark.parametrize(
    ("name", "path", "is_kept"),
    [
        ("Job", "spec.ttlSecondsAfterFinished", False),
        ("JobSet", "spec.ttlSecondsAfterFinished", False),
        ("PyTorchJob", "spec.runPolicy.ttlSecondsAfterFinished", False),
        ("MPIJob", "spec.runPolicy.ttlSecondsAfterFinished", False),
        ("VolcanoJob", "spec.ttlSecondsAfterFinished", False),
        ("SparkApplication", "spec.timeToLiveSeconds", False),
        ("RayJob", "spec.ttlSecondsAfterFinished", True),
    ],
)
def test_a_copy_has_no_ttl_that_would_delete_the_job_itself(name, path, is_kept):
    [kind] = [each for each in built_in_kinds() if each.name == name]
    job, (holder, _, field) = kind.example("x").manifest, path.rpartition(".")
    ensure(job, holder)[field] = 5

    kind.prepare_remote_copy(job)

    assert (field in ensure(job, holder)) == is_kept


@pytest.mark.parametrize(
    "kind",
    [each for each in SUSPENDED_BY_SPEC if each.name not in ("RayJob", "RayCluster", "TrainJob", "JobSet")],
    ids=lambda kind: kind.name,
)
@pytest.mark.parametrize("ending", [jobs.Phase.SUCCEEDED, jobs.Phase.FAILED])
def test_each_simulated_phase_reads_back_as_itself(kind, ending):
    job, phases = kind.example("x").manifest, jobs.Phase
    for phase in (phases.SUSPENDED, phases.STARTING, phases.RUNNING, phases.SUSPENDED, phases.RUNNING):
        kind.simulate(job, phase, "")
        once = clone(job)
        kind.simulate(job, phase, "")
        assert job == once
        assert (kind.is_running(job), kind.outcome(job)) == (phase is phases.RUNNING, None)
        assert phase is phases.STARTING or kind.is_active(job) == (phase is phases.RUNNING)
    kind.simulate(job, ending, "why")
    if kind.finishes:
        assert kind.outcome(job).succeeded == (ending is phases.SUCCEEDED)
        assert not kind.is_active(job)


def expect(count, cpu, memory, **others):
    return count, format_amounts(parse_amounts({"cpu": cpu, "memory": memory, **others}))


@pytest.mark.parametrize(
    ("spec", "executor"),
    [
        ({}, expect(1, 1, "1408Mi")),
        ({"executor": {"instances": 3, "cores": 2, "memory": "512m"}}, expect(3, 6, "2688Mi")),
        ({"executor": {"memory": "10g"}}, expect(1, 1, "11Gi")),
        ({"type": "Python", "executor": {"memory": "10G"}}, expect(1, 1, "14Gi")),
        ({"memoryOverheadFactor": "0.5", "executor": {"memory": "2gb"}}, expect(1, 1, "3Gi")),
        ({"executor": {"memory": "2g", "memoryOverhead": "100"}}, expect(1, 1, "2148Mi")),
        ({"executor": {"cores": 4, "coreRequest": "500m", "sidecars": [SIDECAR]}}, expect(1, "600m", "1408Mi")),
        ({"executor": {"gpu": {"name": "amd.com/gpu", "quantity": 2}}}, expect(1, 1, "1408Mi", **{"amd.com/gpu": 2})),
        ({"dynamicAllocation": {"enabled": True, "initialExecutors": 2, "minExecutors": 4}}, expect(4, 4, "5632Mi")),
        ({"dynamicAllocation": {"enabled": False, "minExecutors": 4}}, expect(1, 1, "1408Mi")),
        ({"executor": {"instances": 0}}, expect(0, 0, 0)),
        ({"executor": None, "sparkConf": {"spark.executor.instances": "2"}}, expect(2, 2, "2816Mi")),
        (
            {"executor": {"template": {"spec": {"containers": [{"name": "own"}, SIDECAR]}}}},
            expect(1, "1100m", "1408Mi"),
        ),
    ],
)
def test_spark(components, spec, executor):
    read = components(jobs.sparkapplication("x", spec=spec)).components

    assert read["executor"] == executor
    assert read["driver"][0] == 1


@pytest.mark.parametrize(
    ("spec", "task_managers"),
    [
        ({"job": {"parallelism": 5}}, expect(3, 3, "3Gi")),
        ({"job": {"parallelism": 5}, "taskManager": {"replicas": 2}}, expect(2, 2, "2Gi")),
        ({"job": {"parallelism": 5}, "flinkConfiguration": None}, expect(5, 5, "5Gi")),
        ({"job": None}, expect(1, 1, "1Gi")),
        ({"taskManager": {"resources": None, "resource": {"cpu": 0.5, "memory": "2048m"}}}, expect(1, "500m", "2Gi")),
        ({"taskManager": {"resources": {"requests": {"memory": "2 gb"}}}}, expect(1, 1, "2Gi")),
        ({"taskManager": {"resources": {"requests": {"memory": "1.5Gi"}}}}, expect(1, 1, "1536Mi")),
        ({"taskManager": {"resources": {"requests": {"memory": "1.5g"}}}}, expect(1, 1, "1500M")),
        ({"taskManager": {"podTemplate": {"spec": {"containers": [SIDECAR]}}}}, expect(1, "1100m", "1Gi")),
        (
            {
                "taskManager": {"resources": None, "resource": {"cpu": 1, "ephemeralStorage": "1Gi"}},
                "flinkConfiguration": {"taskmanager": {"memory.process.size": "3g"}},
            },
            expect(1, 1, "3Gi", **{"ephemeral-storage": "1Gi"}),
        ),
    ],
)
def test_flink(components, spec, task_managers):
    read = components(jobs.flinkdeployment("x", spec=spec)).components

    assert read == {"jobmanager": expect(1, 1, "1Gi"), "taskmanager": task_managers}


def test_a_volcano_task_counts_its_gang(components):
    sizes = [{"name": "ps", "replicas": 4, "minAvailable": 2}, {"replicas": 3}, {}]
    tasks = [each | {"template": jobs.pod_template("main")} for each in sizes]

    read = components(jobs.volcanojob("x", spec={"tasks": tasks})).components

    assert read == {"ps": (2, {"cpu": "2"}), "task-1": (3, {"cpu": "3"}), "task-2": (1, {"cpu": "1"})}


def test_pods_and_their_owners_count_only_if_they_are_queued(components):
    queued = jobs.leaderworkerset("model", groups=3, workers=2, requests={"cpu": 2})
    queued["metadata"]["labels"] = QUEUED

    answer = components([jobs.deployment("operator"), jobs.pod("debug"), queued])

    assert answer.components == {"leader": (3, {"cpu": "3"}), "worker": (6, {"cpu": "12"})}


def test_a_jaxjob_has_only_workers(components):
    assert components(jobs.jaxjob("sum", workers=2)).components == {"worker": (2, {"cpu": "2"})}


def test_an_appwrappers_declared_path_must_lead_to_a_template(components):
    wrapper = jobs.appwrapper("bundle")
    wrapper["spec"]["components"][0]["podSets"] = [{"path": "template.spec.pods"}]

    answer = components(wrapper)

    assert answer.code == 2
    assert "no pod template at template.spec.pods" in answer.err


@pytest.mark.parametrize(
    ("completions", "succeeded", "ready", "runs"),
    [(4, 0, 2, False), (4, 0, 3, True), (4, 2, 2, True), (4, 2, 1, False), (4, 4, 0, False), (None, 1, 2, True)],
)
def test_a_job_near_its_end_runs_with_fewer_pods(completions, succeeded, ready, runs):
    job = jobs.job("x", pods=3, spec={"completions": completions})
    job["status"] = {"active": 3, "ready": ready, "succeeded": succeeded}

    assert built_in_kinds().of(job).is_running(job) == runs
