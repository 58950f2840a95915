"""The jobs that a check sends: a small one of each kind, and the user's samples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.checking.routes import Route
from harness.checking.site import Site
from harness.errors import InputError
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind
from harness.jobs.kinds.rayjob import RayJob
from harness.jobs.kinds.training_runtimes import CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME
from harness.jobs.kinds.trainjob import TrainJob, trainjob
from harness.jobs.kubectl_exports import as_new
from harness.jobs.pods import pod_template, resource_requirements
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.manifests import read_manifests
from harness.kube.objects import Key, Obj, dig, ensure, key_of, labels_of, name_of, namespace_of
from harness.kube.quantities import parse_quantity
from harness.paths import shortened
from harness.topology.applied.written import Written
from harness.topology.topology import Topology

SMALL = (("cpu", "10m"), ("memory", "16Mi"))


@dataclass(frozen=True, eq=False)
class Probe:
    title: str
    kind: JobKind
    manifest: Obj
    file: str = ""
    """A sample's."""
    runtime: Key | None = None
    """The user's own, that it runs on."""
    is_small: bool = False
    """It asks for a little of what the queues cover, and nothing else."""
    has_sample: bool = False
    """The user's policies may refuse it, since a job of theirs tries its kind too."""

    @property
    def queue(self) -> str:
        """A job that names none goes to the LocalQueue `default`."""
        return f"{namespace_of(self.manifest)}/{labels_of(self.manifest).get(kueue.QUEUE_LABEL, 'default')}"


class Samples(NamedTuple):
    jobs: list[Probe]
    beside: list[Written]
    """The other objects in their files."""


def read_samples(paths: Iterable[Path], known: Kinds, topology: Topology) -> Samples:
    samples, sendable = Samples([], []), Kinds(each for each in known if not isinstance(each, GatedKind))
    for path in paths:
        found = read_manifests([path])
        if not any(sendable.of(obj) for _, obj in found):
            raise InputError(path, f"holds no job; give one of the kinds {', '.join(kind.name for kind in sendable)}")
        for source, written in found:
            obj, file = as_new({"metadata": {}, **written}, known), shortened(source, Path.cwd())
            if not (name := dig(obj, "metadata.name") or dig(obj, "metadata.generateName")):
                raise InputError(file, f"a {obj['kind']} has no name; add one", field="metadata.name")
            if kind := sendable.of(obj):
                obj["metadata"].setdefault("namespace", topology.namespace)
                if topology.default_queue:
                    ensure(obj, "metadata.labels").setdefault(kueue.QUEUE_LABEL, topology.default_queue)
                samples.jobs.append(Probe(f"{kind.name} {name}", kind, obj, file))
            else:
                samples.beside.append(Written(file, obj))
    return samples


def probes_for(route: Route, manager: Site, kinds: Sequence[JobKind]) -> Iterator[Probe]:
    sites = [manager, *route.offered]
    covered = {
        name for each in sites for _, name in kueue.nominal_quota(each.cluster_queue_of(route.queue_on(each)) or {})
    }
    small = {name: _allowed(name, amount, sites, route.namespace) for name, amount in SMALL if name in covered}
    for kind in kinds:
        if not isinstance(kind, TrainJob):
            yield Probe(kind.name, kind, _queued(_shrunk(kind, small), route), is_small=True)
            continue
        runtimes = [each for each in manager.all(TRAINING_RUNTIME) if namespace_of(each) == route.namespace]
        for runtime in (runtimes := [*runtimes, *manager.all(CLUSTER_TRAINING_RUNTIME)]):
            yield Probe(
                f"{kind.name} on {name_of(runtime)}",
                kind,
                _queued(trainjob("", runtime=runtime), route),
                runtime=key_of(runtime),
            )
        if not runtimes:
            yield Probe(
                f"{kind.name} on a runtime of the harness's", kind, _queued(trainjob("", requests=small), route)
            )
    plainest = min((each for each in kinds if not each.needs), key=lambda each: each.name != "Job", default=None)
    offered = dict.fromkeys(name for (_, name), amount in kueue.nominal_quota(route.cluster_queue).items() if amount)
    for name in (each for each in offered if "/" in each):
        if plainest:
            manifest = _queued(_shrunk(plainest, small, {name: "1"}), route)
            yield Probe(f"{plainest.name} with {name}", plainest, manifest)


def _shrunk(kind: JobKind, small: dict[str, str], extra: dict[str, str] | None = None) -> Obj:
    """Its pods tolerate every flavor's taints. With `extra` it has one pod, so that a quota of one is enough."""
    job = kind.example("").manifest
    if isinstance(kind, RayJob):  # The default submitter asks for more, and for memory that a queue may not cover.
        job["spec"]["submitterPodTemplate"] = pod_template("submitter", restartPolicy="Never")
    for template in kind.templates(job).values():
        template["spec"]["tolerations"] = [{"operator": "Exists"}]
        for container in template["spec"]["containers"]:
            container["resources"] = resource_requirements(small | (extra or {}))
    if extra and "parallelism" in job["spec"]:
        job["spec"] |= {"parallelism": 1, "completions": 1}
    return job


def _allowed(name: str, amount: str, sites: Iterable[Site], namespace: str) -> str:
    ranges = [each for site in sites for each in site.limit_ranges(namespace)]
    least = [dig(limit, "min", {}).get(name) for each in ranges for limit in dig(each, "spec.limits", [])]
    return max([amount, *filter(None, least)], key=parse_quantity)


def _queued(job: Obj, route: Route) -> Obj:
    job["metadata"] |= {"namespace": route.namespace, "labels": {kueue.QUEUE_LABEL: name_of(route.local_queue)}}
    return job
