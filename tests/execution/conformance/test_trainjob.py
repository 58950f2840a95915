"""The TrainJob stand-in, against Trainer."""

import pytest

from harness import dig, jobs
from harness.execution.outcomes import Result
from harness.kube.objects import merged


@pytest.fixture
def both(against):
    return against("trainer", "jobset")


def runtime(template=None, **options):
    """Its Jobs fail with their first pod."""
    built = jobs.training_runtime("torch", **options)
    for entry in dig(built, "spec.template.spec.replicatedJobs"):
        entry["template"]["spec"] = merged(
            entry["template"]["spec"], {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never"}}}
        )
    return merged(built, {"spec": {"template": template or {}}})


def submit(both, its_runtime, *, nodes=None, requests=None, **spec):
    both.apply(its_runtime)
    both.create(jobs.trainjob("train", runtime=its_runtime, nodes=nodes, requests=requests, spec=spec))


def placed(selector, **metadata):
    entry = {"name": "node", "template": {"spec": {"template": {"spec": {"nodeSelector": selector}}}}}
    template = {"metadata": metadata, "spec": {"replicatedJobs": [entry]}}
    return [{"manager": "test.example/placer", "trainingRuntimeSpec": {"template": template}}]


def test_a_trainjob_is_laid_over_its_runtime_and_succeeds(both):
    metadata = {"metadata": {"labels": {"from": "runtime", "team": "a"}, "annotations": {"note": "b"}}}
    trainer = {"image": "example.invalid/mine", "command": ["train"], "env": [{"name": "EPOCHS", "value": "3"}]}
    patches = placed({"kubernetes.io/os": "linux"}, labels={"from": "patch"})
    its_runtime = runtime(metadata, requests={"cpu": 1, "memory": "1Gi", "gpu": 1}, namespaced=True)
    submit(both, its_runtime, nodes=2, requests={"cpu": 2}, trainer=trainer, runtimePatches=patches)
    both.wait_running()
    both.agree()

    both.end()

    both.wait_states("Complete")
    both.agree()


def test_the_nodes_wait_for_an_initializer_and_one_fails(both):
    its_runtime = runtime(initializer={"cpu": 1})
    after = [{"name": "dataset-initializer", "status": "Complete"}]
    dig(its_runtime, "spec.template.spec.replicatedJobs.1")["dependsOn"] = after
    submit(both, its_runtime)
    both.wait_running()
    both.agree()
    both.end(child="train-dataset-initializer-0")
    both.wait_for("status.jobsStatus.0.ready", 1)

    both.end(Result.FAILED)

    both.wait_states("Failed")
    both.agree()


def test_a_trainjob_restarts_as_its_runtime_allows(both):
    submit(both, runtime({"spec": {"failurePolicy": {"maxRestarts": 1}}}))
    both.wait_running()
    both.end(Result.FAILED)
    both.wait_for("status.conditions.0.reason", "JobsReady", of=("JobSet", "train"))
    both.agree()

    both.end(Result.FAILED)

    both.wait_states("Failed")
    both.agree()


def test_a_suspended_trainjob_takes_new_patches_but_not_a_new_runtime(both):
    submit(both, runtime(), runtimePatches=placed({"kubernetes.io/os": "linux"}, labels={"placed": "first"}))
    both.wait_running()
    both.edit(suspend=True)
    both.wait(lambda job: dig(job, "status.jobsStatus.0.suspended") and not dig(job, "status.jobsStatus.0.active"))
    both.agree()
    both.apply(runtime(nodes=3))

    both.edit(runtimePatches=placed({"kubernetes.io/arch": "amd64"}))

    selector = "spec.replicatedJobs.0.template.spec.template.spec.nodeSelector"
    both.wait_for(selector, {"kubernetes.io/arch": "amd64"}, of=("JobSet", "train"))
    both.agree()
    both.edit(suspend=False)
    both.wait_running()
    both.wait_states("Suspended", "not Suspended")
    both.agree()


def test_a_deadline_counts_from_the_resumption_and_takes_the_jobset(both):
    submit(both, runtime(), suspend=True, activeDeadlineSeconds=2)
    both.wait_for("status.jobsStatus.0.suspended", 1)
    both.stay(2)

    with both.stall("startup"):
        both.edit(suspend=False)
        both.wait_states("Suspended", "not Suspended", "Failed")

    both.wait_gone("JobSet", "train")
    both.agree()


def test_what_trainers_plugins_add_to_the_pods_is_missing(both):
    its_runtime = merged(runtime(initializer={"cpu": 1}), {"spec": {"mlPolicy": {"torch": {}}}})
    for entry in dig(its_runtime, "spec.template.spec.replicatedJobs"):
        pod = dig(entry, "template.spec.template.spec")
        pod["volumes"] = [{"name": "initializer", "emptyDir": {}}]
        pod["containers"][0]["volumeMounts"] = [{"name": "initializer", "mountPath": "/workspace"}]

    submit(both, its_runtime, nodes=2, suspend=True, initializer={"dataset": {"storageUri": "s3://bucket"}})

    both.wait_for("status.jobsStatus.0.suspended", 1)
    both.agree()


def test_trainer_runs_a_failed_job_again_once_its_jobset_has_expired(both):
    submit(both, runtime({"spec": {"ttlSecondsAfterFinished": 2}}))
    both.wait_running()

    both.end(Result.FAILED)

    both.wait_finished()
    both.workers[0].wait_gone("JobSet", "train")
    both.workers[1].wait("TrainJob", "train", lambda job: dig(job, "status.jobsStatus.0.ready"))
    both.agree()
