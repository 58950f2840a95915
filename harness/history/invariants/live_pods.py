"""Which pods each job has at work, as the history goes on."""

from harness.history.changes import Change
from harness.history.invariant_types import Timeline
from harness.history.invariants.common import is_by_controller
from harness.history.lineage import Life
from harness.jobs.pods import has_ended
from harness.kube.objects import dig, is_terminating
from harness.kube.resources import POD


def is_pod(life: Life) -> bool:
    return life.slot.kind == POD.kind and not life.slot.group


def has_pods(timeline: Timeline) -> bool:
    return any(map(is_pod, timeline.lineage.lives.values()))


def job_of(life: Life) -> Life | None:
    """The job that it is, or that it was made for."""
    return next((each for each in life.ancestry() if each.is_job), None)


class LivePods:
    """A pod is live until it ends, or until it or one of its owners is being deleted.

    Kueue gives quota back at that moment too. The rest is up to the garbage collector and the node, which may be slow.
    """

    def __init__(self) -> None:
        self.of: dict[Life, dict[Life, Change]] = {}
        """By job, then by pod: its last change."""
        self._unended: dict[Life, dict[Life, Change]] = {}
        self._leaving: dict[Life, Change] = {}
        self._disowned: set[Life] = set()

    def take(self, change: Change, life: Life) -> list[Life]:
        """Give the pods that the change concerns, live or not. They are all one job's."""
        job = job_of(life)
        if job is None:
            return []
        has_moved, unended = self._take_ownership(change, life), self._unended.setdefault(job, {})
        if is_pod(life) and is_by_controller(life.first):
            concerned = [life]
            if change.deleted or has_ended(change.object):
                unended.pop(life, None)
            else:
                unended[life] = change
        else:
            concerned = list(unended) if has_moved else []
        live = self.of.setdefault(job, {})
        for pod in concerned:
            if pod in unended and not self._is_leaving(pod):
                live[pod] = unended[pod]
            else:
                live.pop(pod, None)
        return concerned

    def _take_ownership(self, change: Change, life: Life) -> bool:
        if life in self._leaving:
            return False
        if change.deleted or is_terminating(change.object):
            self._leaving[life] = change
        elif life.parent and not life.is_job and _loses_its_owners(change):
            # As when its owner is deleted with the policy Orphan, which is the default for a batch Job.
            if is_by_controller(change) and is_by_controller(self._leaving.get(life.parent, change)):
                self._disowned.add(life)
            else:
                self._leaving[life] = change
        else:
            return False
        return True

    def _is_leaving(self, pod: Life) -> bool:
        for each in pod.ancestry():
            if each in self._leaving or each in self._disowned:
                return each in self._leaving
        return False


def _loses_its_owners(change: Change) -> bool:
    owners = "metadata.ownerReferences"
    return bool(dig(change.previous, owners)) and not dig(change.object, owners)
