"""Which of a job's children and containers have to end, for the job to end as the test asks."""

from harness.errors import InputError
from harness.execution.outcomes import Ending, Exit, JobOutcomes, Result
from harness.execution.pods.statuses import restarts, running_containers
from harness.history.changes import Change, Slot, slot_of
from harness.history.families import Families
from harness.history.history import History
from harness.history.ordering import Event
from harness.jobs.kind import JobKind
from harness.jobs.kinds.batch_job import JOB, is_unfinished
from harness.jobs.kinds.rayjob import RAYJOB, SUBMITTER_CONTAINER, submission_mode
from harness.kube.objects import Obj, dig, is_terminating, key_of, name_of, uid_of
from harness.kube.resources import POD


class Endings:
    """A batch Job's ending is that of its pods, so the same call serves real operators and stand-ins."""

    def __init__(self, outcomes: JobOutcomes, history: History, families: Families) -> None:
        self._outcomes, self._history, self._families = outcomes, history, families
        self._successes: dict[str, Ending] = {}
        """By the UID of a job whose later children are to succeed too, such as those that wait for an initializer."""
        self._failed_children: dict[str, tuple[Slot, str]] = {}
        """By the job's UID: the Job that was failed for it, and that one's UID."""
        history.subscribe(self._hear)

    def end(self, cluster: str, kind: JobKind, job: Obj, ending: Ending) -> None:
        if kind.resource == RAYJOB:
            self._end_ray_job(cluster, kind, job, ending)
            return
        if kind.resource == POD:
            self._end_pod(job, ending)
            return
        if ending.result is Result.SUCCEEDED:
            self._successes[uid_of(job)] = ending
        children = [each for each in self._families.descendants(cluster, job) if each["kind"] != POD.kind]
        unfinished = [each for each in children if each["kind"] == JOB.kind and is_unfinished(each)]
        if unfinished and ending.result is not Result.SUCCEEDED:
            # One is enough, and with several the counts in the last status would depend on a race.
            child = max(unfinished, key=name_of)
            self._failed_children[uid_of(job)] = slot_of(cluster, child), uid_of(child)
            self._outcomes.end(uid_of(child), ending)
            return
        for run_id in (kind.run_id(job), *map(uid_of, children)):
            self._outcomes.end(run_id, ending)

    def is_ending(self, kind: JobKind, job: Obj) -> bool:
        if self._outcomes.ending(kind.run_id(job)):
            return True
        if failed := self._failed_children.get(uid_of(job)):
            # A JobSet that restarts makes a new Job of the same name.
            return dig(self._history.latest(failed[0]), "metadata.uid") in (None, failed[1])
        return False

    def _end_pod(self, pod: Obj, ending: Ending) -> None:
        how = Exit(int(ending.result is not Result.SUCCEEDED), ending.message)
        if restarts(pod, how):
            problem = f"would only restart, since its restartPolicy is {pod['spec']['restartPolicy']}; set it to Never"
            raise InputError(str(key_of(pod)), problem)
        self._outcomes.end(uid_of(pod), ending)
        self._outcomes.end_containers(pod, [each["name"] for each in running_containers(pod)], how)

    def _end_ray_job(self, cluster: str, kind: JobKind, job: Obj, ending: Ending) -> None:
        fails = ending.result is Result.SUBMISSION_FAILED
        if fails and (mode := submission_mode(job)) not in ("K8sJobMode", "SidecarMode"):
            raise InputError(
                str(key_of(job)), f"has no submitter in {mode}; leave out `submission`, or change the mode"
            )
        self._outcomes.end(kind.run_id(job), ending)
        # The submitter only follows the logs, so it succeeds even when the application fails.
        for child in (each for each in self._families.descendants(cluster, job) if not is_terminating(each)):
            if child["kind"] == JOB.kind:
                self._outcomes.end(uid_of(child), Ending(Result.FAILED if fails else Result.SUCCEEDED, ending.message))
            elif child["kind"] == POD.kind and submission_mode(job) == "SidecarMode":
                self._outcomes.end_containers(child, [SUBMITTER_CONTAINER], Exit(int(fails), ending.message))

    def _hear(self, event: Event) -> None:
        if self._successes and isinstance(event, Change) and event.type == "ADDED":
            owners = self._families.owners_of(event.object)
            if ending := next(filter(None, map(self._successes.get, owners)), None):
                self._outcomes.end(uid_of(event.object), ending)
