"""Every way in which a stand-in is known to differ from the real thing. docs/standins.md has a row for each."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True, kw_only=True)
class Difference:
    title: str
    reason: str
    shown_by: dict[str, tuple[str, ...]]
    """By scenario: patterns for the facts that differ. Each must match one whenever that scenario compares."""
    everywhere: bool = False
    """Whether other scenarios may show it too."""


_CONTAINER = "spec.template.spec.containers.0"
DIFFERENCES = (
    Difference(
        title="Messages",
        reason="A stand-in shows the test's message or its own words, where the real one writes its own",
        shown_by={
            "test_a_raycluster_is_scaled": ("*: status.*conditions.*.message",),
            "test_path[invalid-from-the-start]": ("RayJob *: status.message",),
        },
        everywhere=True,
    ),
    Difference(
        title="Ray's head pod",
        reason="There is no pod to have a name or an address",
        shown_by={
            "test_a_raycluster_is_scaled": tuple(
                f"Ray*: status.*head.{each}" for each in ("podName", "podIP", "serviceIP")
            )
        },
        everywhere=True,
    ),
    Difference(
        title="Ray's submitter",
        reason="Nothing would run its command",
        shown_by={
            "test_path[pending]": (f"Job *: {_CONTAINER}.command.*", f"Job *: {_CONTAINER}.args.*"),
            "test_a_sidecar_submits_from_a_head_that_never_restarts": (
                "RayCluster *: spec.headGroupSpec.*.containers.1.command.*",
                "RayCluster *: spec.headGroupSpec.*.containers.1.args.*",
            ),
        },
        everywhere=True,
    ),
    Difference(
        title="Ray's other objects",
        reason="Only Ray's own processes use them",
        shown_by={
            "test_what_only_rays_pods_need_is_not_made": (
                *(f"{kind} serve" for kind in ("Role", "RoleBinding", "ServiceAccount", "Secret")),
                "Service serve-headless",
                "RayCluster serve: metadata.finalizers.0",
                "RayCluster serve: status.observedGeneration",
            )
        },
    ),
    Difference(
        title="Trainer's plugins",
        reason="Only the training processes read what they add",
        shown_by={
            "test_what_trainers_plugins_add_to_the_pods_is_missing": (
                "Job*.containers.0.env.*",
                "Job*.containers.0.ports.*",
            )
        },
    ),
    Difference(
        title="A failed TrainJob's TTL",
        reason="Trainer forgets the failure once the JobSet has gone, and runs the job again. That is its bug",
        shown_by={
            "test_trainer_runs_a_failed_job_again_once_its_jobset_has_expired": (
                *("JobSet train", "Job train-node-0", "Service train"),
                *("TrainJob train: status.conditions.Failed.*", "TrainJob train: status.jobsStatus.*"),
            )
        },
    ),
    Difference(
        title="The time of a runtime patch",
        reason="Trainer's webhook writes it",
        shown_by={"test_a_trainjob_is_laid_over_its_runtime_and_succeeds": ("TrainJob *: spec.runtimePatches.*.time",)},
        everywhere=True,
    ),
    Difference(
        title="Webhooks and schemas",
        reason="The stand-ins serve no webhook, and the compact CRDs have only the defaults that controllers rely on",
        shown_by={
            "test_no_webhook_names_a_rule_or_refuses_a_jobset": (
                "JobSet wrong",
                "JobSet train: spec.failurePolicy.rules.0.name",
            ),
            "test_some_valid_rayjobs_never_start": ("Ray*.ports.0.protocol",),
            "test_trainer_runs_on_the_jobset_stand_in": (
                *(f"JobSet train: spec.{each}.*" for each in ("network", "startupPolicy", "successPolicy")),
                "JobSet train: spec.replicatedJobs.*.completionMode",
            ),
        },
    ),
    Difference(
        title="JobSet's volume claims",
        reason="Nothing would bind them",
        shown_by={"test_a_claim_is_mounted_but_not_made": ("PersistentVolumeClaim data-train",)},
    ),
    Difference(
        title="A Job's pod policies",
        reason="There are no pods, and so no exit codes",
        shown_by={
            "test_a_pod_failure_policy_is_not_followed": (
                "Job train: status.conditions.*.reason",
                "Job train: status.failed",
            )
        },
    ),
)


def judged(disagreements, scenario):
    """A line for each disagreement that is not listed, and for each that is listed for this scenario but absent."""
    due = [pattern for each in DIFFERENCES for pattern in each.shown_by.get(scenario, ())]
    common = [pattern for each in DIFFERENCES if each.everywhere for some in each.shown_by.values() for pattern in some]
    allowed = [*due, *common]
    unlisted = [
        f"{fact} is {ours!r} on the stand-ins, and {theirs!r} on the real side"
        for fact, (ours, theirs) in disagreements.items()
        if not any(fnmatchcase(fact, pattern) for pattern in allowed)
    ]
    absent = [each for each in due if not any(fnmatchcase(fact, each) for fact in disagreements)]
    return [*unlisted, *(f"{each} no longer differs; take it out of the table" for each in absent)]
