"""batch/v1 Job."""

from collections.abc import Mapping

from harness.jobs.kind import Component, Example, JobKind, Phase, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, is_elastic, make_elastic, manifest, pod_template
from harness.kube import kueue
from harness.kube.conditions import is_true, set_condition
from harness.kube.objects import Obj, annotations_of, clone, dig, ensure, timestamp
from harness.kube.resources import Resource

JOB = Resource("batch/v1", "Job", "jobs")
COMPLETION_INDEX_LABEL = "batch.kubernetes.io/job-completion-index"
# The apiserver derives these from the Job's own name and UID, so a copy must not carry them.
_GENERATED_LABELS = ("job-name", "controller-uid", "batch.kubernetes.io/controller-uid")
_NAME_LABEL = "batch.kubernetes.io/job-name"
_FEWEST_PODS = f"{kueue.GROUP}/job-min-parallelism"
_LARGEST_COUNT = 2**31 - 1


def job(
    name: str,
    *,
    pods: int = 1,
    requests: Requests | None = None,
    spec: Obj | None = None,
    min_pods: int | None = None,
    elastic: bool = False,
) -> Obj:
    """Return a batch/v1 Job of `pods` parallel pods, which each ask for `requests`, by default one cpu.

    Its one component, `main`, has the lesser of parallelism and completions. `spec` is merged over the job's spec.
    With `min_pods` it may be admitted in part. An `elastic` one has no `completions`, and its `parallelism` may be
    changed while it runs. Both need Kueue.
    """
    own = job_spec("main", pods, requests)
    if elastic:
        del own["completions"]
    built = manifest(JOB, name, own, spec)
    if elastic:
        make_elastic(built)
    if min_pods is not None:
        ensure(built, "metadata.annotations")[_FEWEST_PODS] = str(min_pods)
    return built


def job_spec(container: str, pods: int, requests: Requests | None) -> Obj:
    template = pod_template(container, requests, restartPolicy="Never")
    return {"parallelism": pods, "completions": pods, "template": template}


def parallel_pods(spec: Obj) -> int:
    parallelism = int(dig(spec, "parallelism", 1))
    return min(parallelism, int(dig(spec, "completions", parallelism)))


def is_unfinished(job: Obj) -> bool:
    return not is_true(job, "Complete") and not is_true(job, "Failed")


class BatchJob(JobKind):
    resource = JOB
    operator = "kubernetes.io/job-controller"
    kueue_framework = "batch/job"
    ttl_field = "ttlSecondsAfterFinished"

    def example(self, name: str) -> Example:
        built = job(name, pods=2, requests=EXAMPLE_WORKER)
        return Example(built, {"main": 2}, {"cpu": "2500m", "memory": "6Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        template = clone(job["spec"]["template"])
        _drop_generated_labels(template)
        return [Component("main", parallel_pods(job["spec"]), template, {"podIndexLabel": COMPLETION_INDEX_LABEL})]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return {"main": job["spec"]["template"]}

    def is_active(self, job: Obj) -> bool:
        return bool(dig(job, "status.active"))

    def is_running(self, job: Obj) -> bool:
        """Towards its end it needs fewer pods."""
        pods, done = parallel_pods(job["spec"]), dig(job, "status.succeeded", 0)
        left = dig(job, "spec.completions", pods) - done
        return self.is_active(job) and dig(job, "status.ready", 0) >= max(min(pods, left), 1)

    def shows_running(self, local: Obj, copy: Obj) -> bool:
        """A worker that admits it in part lowers only the copy's parallelism. A resize has to reach the copy."""
        size = {"parallelism": dig(copy, "spec.parallelism", 1)}
        if _FEWEST_PODS in annotations_of(local):
            local = {**local, "spec": local["spec"] | size}
        is_resizing = is_elastic(local) and size["parallelism"] != dig(local, "spec.parallelism", 1)
        return not is_resizing and super().shows_running(local, copy)

    def drop_generated(self, job: Obj) -> None:
        labels = [*dig(job, "spec.selector.matchLabels", {}), *dig(job, "spec.template.metadata.labels", {})]
        if not dig(job, "spec.manualSelector") and any(label in labels for label in _GENERATED_LABELS):
            job["spec"].pop("selector", None)
            for holder in (job, dig(job, "spec.template", {})):
                _drop_generated_labels(holder)
                dig(holder, "metadata.labels", {}).pop(_NAME_LABEL, None)

    def unlock_templates(self, job: Obj) -> None:
        dig(job, "status", {}).pop("startTime", None)

    def prepare_remote_copy(self, job: Obj) -> None:
        super().prepare_remote_copy(job)
        job["spec"].pop("selector", None)
        _drop_generated_labels(job["spec"]["template"])

    def can_mirror(self, local: Obj, remote: Obj) -> bool:
        # A start time would lock the manager's template before its own admission has been written into it.
        return not self.is_suspended(local) or self.is_suspended(remote) or self.outcome(remote) is not None

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        status, pods = ensure(job, "status"), parallel_pods(job["spec"])
        status.pop("active", None)
        status.update(ready=pods if phase is Phase.RUNNING else 0, terminating=0, uncountedTerminatedPods={})
        if phase is Phase.SUSPENDED:
            _set(job, "Suspended", True, "JobSuspended", "Job suspended")
            return
        if is_true(job, "Suspended"):
            status["startTime"] = timestamp()
            _set(job, "Suspended", False, "JobResumed", "Job resumed")
        status.setdefault("startTime", timestamp())
        if phase is Phase.SUCCEEDED:
            status["succeeded"] = dig(job, "spec.completions", pods)
            status.setdefault("completionTime", timestamp())
            if dig(job, "spec.completionMode") == "Indexed" and status["succeeded"]:
                status["completedIndexes"] = _indexes(status["succeeded"])
            for type in ("SuccessCriteriaMet", "Complete"):
                _set(job, type, True, "CompletionsReached", message)
        elif phase is Phase.FAILED:
            _show_every_pod_failing(job, message)
        elif pods:
            status["active"] = pods


def show_failure(job: Obj, failed_pods: int, reason: str, message: str) -> None:
    status = ensure(job, "status")
    status.pop("active", None)
    status.update(ready=0, **({"failed": failed_pods} if failed_pods else {}))
    for type in ("FailureTarget", "Failed"):
        _set(job, type, True, reason, message)


def _show_every_pod_failing(job: Obj, message: str) -> None:
    spec = job["spec"]
    if (retries := spec.get("backoffLimitPerIndex")) is not None:
        job["status"]["failedIndexes"] = _indexes(spec["completions"])
        show_failure(job, spec["completions"] * (retries + 1), "FailedIndexes", message)
        return
    # A container that restarts in its pod uses up the limit with no new pod.
    attempts = 1 if dig(spec, "template.spec.restartPolicy") == "OnFailure" else dig(spec, "backoffLimit", 0) + 1
    show_failure(job, min(max(attempts, parallel_pods(spec)), _LARGEST_COUNT), "BackoffLimitExceeded", message)


def _set(job: Obj, type: str, status: bool, reason: str, message: str) -> None:
    shown = set_condition(job, type, status, reason, message)
    shown["lastProbeTime"] = shown.get("lastTransitionTime")


def _indexes(count: int) -> str:
    """As a status lists the first so many."""
    return f"0-{count - 1}" if count > 2 else ",".join(map(str, range(count)))


def _drop_generated_labels(template: Obj) -> None:
    for label in _GENERATED_LABELS:
        dig(template, "metadata.labels", {}).pop(label, None)
