"""The job kinds that a run knows."""

import inspect
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import entry_points

from harness.errors import InputError
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind
from harness.jobs.kinds.apps import Deployment, StatefulSet
from harness.jobs.kinds.appwrapper import AppWrapper
from harness.jobs.kinds.batch_job import BatchJob
from harness.jobs.kinds.external import ExternalJob
from harness.jobs.kinds.flink import FlinkDeployment
from harness.jobs.kinds.jobset import JobSet
from harness.jobs.kinds.kubeflow import JAXJob, MPIJob, MXJob, PaddleJob, PyTorchJob, TFJob, XGBoostJob
from harness.jobs.kinds.leaderworkerset import LeaderWorkerSet
from harness.jobs.kinds.pod import Pod
from harness.jobs.kinds.raycluster import RayCluster
from harness.jobs.kinds.rayjob import RayJob
from harness.jobs.kinds.rayservice import RayService
from harness.jobs.kinds.spark import SparkApplication
from harness.jobs.kinds.trainjob import TrainJob
from harness.jobs.kinds.volcano import VolcanoJob
from harness.kube.objects import Obj
from harness.kube.resources import group_of

ENTRY_POINT_GROUP = "multikueue_harness.kinds"


class Kinds:
    """Kinds are told apart by group and kind together, since two groups each have a `Job`."""

    def __init__(self, kinds: Iterable[JobKind]) -> None:
        self._kinds = {(kind.resource.group, kind.resource.kind): kind for kind in kinds}

    def of(self, obj: Obj | None) -> JobKind | None:
        """The kind of a job, or of the owner that an owner reference names. A Pod that is not queued is no job."""
        kind = self._by_type(obj) if obj else None
        return None if obj and isinstance(kind, GatedKind) and not kind.is_queued(obj) else kind

    def jobs_among(self, objects: Sequence[Obj]) -> list[tuple[JobKind, list[Obj]]]:
        """Each with its objects. A Pod or a Deployment beside a likelier job is only something that the job needs."""
        typed = [(kind, obj) for obj in objects if (kind := self._by_type(obj))]
        likeliest = (
            [(kind, obj) for kind, obj in typed if not isinstance(kind, GatedKind)]
            or [(kind, obj) for kind, obj in typed if self.of(obj)]
            or typed
        )
        jobs: dict[object, tuple[JobKind, list[Obj]]] = {}
        for index, (kind, obj) in enumerate(likeliest):
            group = kind.group_of(obj) if isinstance(kind, GatedKind) else None
            jobs.setdefault(group or index, (kind, []))[1].append(obj)
        return list(jobs.values())

    def _by_type(self, obj: Obj) -> JobKind | None:
        return self._kinds.get((group_of(obj["apiVersion"]), obj["kind"]))

    def __iter__(self) -> Iterator[JobKind]:
        return iter(self._kinds.values())


def built_in_kinds() -> Kinds:
    first = [RayJob(), TrainJob(), JobSet(), BatchJob(), RayCluster(), RayService(), AppWrapper()]
    kubeflow = [PyTorchJob(), TFJob(), XGBoostJob(), PaddleJob(), JAXJob(), MXJob(), MPIJob()]
    gated = [Pod(), Deployment(), StatefulSet(), LeaderWorkerSet()]
    return Kinds([*first, *kubeflow, *gated, ExternalJob(), SparkApplication(), FlinkDeployment(), VolcanoJob()])


def known_kinds(named: Iterable[str], option: str) -> Kinds:
    """The built-in kinds, those of installed packages, and the classes `named` by `option`. A later one wins."""
    installed = [(f"the entry point {each.name}", each.value) for each in entry_points(group=ENTRY_POINT_GROUP)]
    own = [_load(*each) for each in (*sorted(installed), *((option, name) for name in named))]
    kinds = Kinds([*built_in_kinds(), *own])
    for kind in own:
        if sum(each.name == kind.name for each in kinds) > 1:
            raise InputError(type(kind).__name__, f"another group has a kind named {kind.name}; override `name`")
    return kinds


def _load(source: str, reference: str) -> JobKind:
    try:
        found = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(source, f"cannot import {reference!r} ({error}); write it as package.module:Class") from None
    if not (isinstance(found, type) and issubclass(found, JobKind)):
        raise InputError(source, f"{reference} is not a job kind; name a subclass of harness.jobs.JobKind")
    declared = {name for base in found.__mro__ for name in inspect.get_annotations(base)}
    if lacking := sorted({name for name in declared if not hasattr(found, name)} | found.__abstractmethods__):
        raise InputError(source, f"{reference} is incomplete; define {', '.join(lacking)}")
    return found()
