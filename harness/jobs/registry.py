"""The job kinds that a run knows."""

from collections.abc import Iterable, Iterator

from harness.jobs.batch_job import BatchJob
from harness.jobs.jobset import JobSet
from harness.jobs.kind import JobKind
from harness.jobs.raycluster import RayCluster
from harness.jobs.rayjob import RayJob
from harness.jobs.trainjob import TrainJob
from harness.kube.objects import Obj
from harness.kube.resources import group_of


class Kinds:
    """Kinds are told apart by group and kind together, since two groups each have a `Job`."""

    def __init__(self, kinds: Iterable[JobKind]) -> None:
        self._kinds = {(kind.resource.group, kind.resource.kind): kind for kind in kinds}

    def of(self, obj: Obj | None) -> JobKind | None:
        """The kind of an object, or of the owner that an owner reference names."""
        return self._kinds.get((group_of(obj["apiVersion"]), obj["kind"])) if obj else None

    def __iter__(self) -> Iterator[JobKind]:
        return iter(self._kinds.values())


def built_in_kinds() -> Kinds:
    return Kinds([RayJob(), TrainJob(), JobSet(), BatchJob(), RayCluster()])
