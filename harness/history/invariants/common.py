"""Questions that several invariants ask of a timeline."""

from harness.history.changes import Change
from harness.history.invariant_types import Timeline
from harness.history.lineage import Life
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.objects import Obj, dig, is_terminating
from harness.links.records import TEST_CLIENT


def is_by_controller(change: Change) -> bool:
    """What the test writes sets the scene, and is never held against the system."""
    return change.writer != TEST_CLIENT


def is_edit_by_test(change: Change) -> bool:
    """Of the spec of an object that was there."""
    before = change.previous
    return not is_by_controller(change) and before is not None and before.get("spec") != change.object.get("spec")


def system_on(cluster: str) -> str:
    return f"kueue@{cluster}"


def operators_on(cluster: str) -> str:
    return f"operators@{cluster}"


def is_started(kind: JobKind, job: Obj | None) -> bool:
    """Whether the job is running, or is free to."""
    if job is None or is_terminating(job) or kind.outcome(job):
        return False
    return not kind.is_suspended(job) or kind.is_running(job)


def is_released(kind: JobKind, job: Obj | None) -> bool:
    """Whether its spec lets it run. Its status follows only later."""
    return job is not None and not kind.is_suspended(job) and is_started(kind, job)


def is_let_go(change: Change, pod: Life) -> bool:
    """Kueue takes its gate off a pod whose owner has been deleted, and leaves the pod to the garbage collector."""
    ends = [each.last for each in pod.ancestry() if each is not pod]
    return any((each.deleted or is_terminating(each.object)) and each.revision < change.revision for each in ends)


def releases(kind: JobKind, change: Change) -> bool:
    return not change.deleted and is_released(kind, change.object) and not is_released(kind, change.previous)


def sent_to_multikueue(timeline: Timeline) -> dict[Life, Change]:
    """The manager's Workloads that MultiKueue is to dispatch, each with the first change that shows it."""
    checks = {
        life.slot.name
        for life in timeline.lineage.lives.values()
        if life.is_a(kueue.ADMISSION_CHECK.kind) and dig(life.last.object, "spec.controllerName") == kueue.MULTIKUEUE
    }
    always_checked: dict[str, bool] = {}
    sent: dict[Life, Change] = {}
    for change, life in timeline.lineage.changes:
        obj = change.object
        if life.cluster != timeline.manager or life in sent:
            continue
        if life.is_a(kueue.CLUSTER_QUEUE.kind):
            rules = dig(obj, "spec.admissionChecksStrategy.admissionChecks", [])
            is_checked = any(each["name"] in checks and not each.get("onFlavors") for each in rules)
            always_checked[life.slot.name] = is_checked and always_checked.get(life.slot.name, True)
        elif life.is_workload:
            # Its queue says so even if the system leaves the check off the Workload.
            by_queue = always_checked.get(dig(obj, "status.admission.clusterQueue")) and is_by_controller(change)
            if by_queue or any(kueue.check_state(obj, name) for name in checks):
                sent[life] = change
    return sent
