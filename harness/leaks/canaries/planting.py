"""The canaries' jobs, and the Workloads that controllers write for them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from harness import jobs
from harness.fleet.cluster import Cluster
from harness.fleet.fleet import Fleet
from harness.history.changes import Change
from harness.kube import kueue
from harness.kube.errors import ApiError
from harness.kube.objects import Obj, dig, name_of, uid_of
from harness.links.records import TEST_CLIENT

KINDS = ("RayJob", "RayService", "TrainJob")
SOURCE, SECOND_SOURCE = "canary", "canary-again"
"""The names of the runtimes, or of the RayClusters, that every cluster has."""
GROUP = "scaled"
AS_SUBMITTED = 1
NOT_SHOWN = "Nothing shows that state is shared"


class Planted(NamedTuple):
    cluster: str
    name: str
    uid: str


class Written(NamedTuple):
    job: Planted
    change: Change
    """The creation of a Workload that the job owns."""


class Evidence(NamedTuple):
    cluster: str
    other: str
    proof: str


class Canaries:
    def __init__(self, fleet: Fleet, kind: str) -> None:
        self.fleet, self.kind = fleet, kind
        self.counts = {
            source: {cluster.name: first + step * number for number, cluster in enumerate(fleet.clusters)}
            for source, first, step in ((SOURCE, 11, 1), (SECOND_SOURCE, 101, 7))
        }
        """For each source, a number of pods for each cluster, which no other has."""
        self._planted: dict[str, Planted] = {}
        for source, counts in self.counts.items():
            for name, count in counts.items():
                if kind == "TrainJob":
                    sources = [jobs.training_runtime(source, namespaced=each, nodes=count) for each in (False, True)]
                else:
                    sources = [jobs.raycluster(source, workers={GROUP: count})]
                for each in sources:
                    fleet.cluster(name).apply(each)

    def job(self, label: str, source: str = SOURCE, *, namespaced: bool = False) -> Obj:
        """In a queue that does not exist, so that it gets a Workload and is never admitted or dispatched."""
        name = f"canary-{self.kind.lower()}-{label}"
        if self.kind == "TrainJob":
            job = jobs.trainjob(name, runtime=jobs.training_runtime(source, namespaced=namespaced))
        else:
            job = (jobs.rayjob if self.kind == "RayJob" else jobs.rayservice)(name, workers={GROUP: AS_SUBMITTED})
        job["metadata"]["labels"] = {kueue.QUEUE_LABEL: "nowhere"}
        next(each for each in self.fleet._spec.kinds if each.name == self.kind).set_policy(job, suspend=True)
        return job

    def until(self, is_so: Callable[[], bool], timeout: float | None = None) -> None:
        """A finding, such as the program's crash, ends it. Unlike a test's wait, it words no timeout."""

        def look() -> bool:
            self.fleet._waiter.raise_findings()
            return is_so()

        self.fleet._waiter.until(look, timeout)

    def plant(self, cluster: Cluster, job: Obj) -> Planted:
        """Kueue's webhook looks the runtime up in a cache, and refuses the job until the runtime has arrived there."""

        def created() -> Obj:
            try:
                return cluster.create(job)
            except ApiError as error:
                if "not found" not in str(error):
                    raise
                raise AssertionError(str(error)) from None

        made = self.fleet.eventually(created, what=f"{cluster.name} to accept the {self.kind} {name_of(job)}")
        planted = self._planted[uid_of(made)] = Planted(cluster.name, name_of(made), uid_of(made))
        return planted

    def written(self) -> list[Written]:
        """From the history, which has even a Workload that the garbage collector took at once."""
        return [
            Written(self._planted[owner["uid"]], change)
            for change in self.fleet.history.changes(kueue.WORKLOAD, type="ADDED")
            for owner in dig(change.object, "metadata.ownerReferences", [])
            if owner["uid"] in self._planted
        ]

    def silence(self, job: Planted) -> str:
        """Who knew of a job that got no Workload. A controller that started after it found it in a list."""
        history, where = self.fleet.history, {"cluster": job.cluster, "resource": self.kind}
        created = history.requests(verb="create", name=job.name, **where)[-1].time
        told = [each.client for each in history.deliveries(name=job.name, **where)]
        told += [each.client for each in history.requests(verb="list", code=200, **where) if each.time > created]
        what = f"{self.kind} {job.name}, which only {job.cluster} has"
        if clients := ", ".join(dict.fromkeys(each for each in told if each != TEST_CLIENT)):
            return f"{clients} was told of {what}, and wrote no Workload"
        return f"no watch told any controller of {what}, and it got no Workload"

    def misplaced(self) -> list[Evidence]:
        """A UID is known only on its own cluster."""
        return list({(each.cluster, each.other): each for each in self._misplaced()}.values())

    def _misplaced(self) -> Iterator[Evidence]:
        for job, change in self.written():
            # The job's own controller may make a careless copy on purpose, through its link to a peer.
            if change.cluster != job.cluster and change.writer.partition("@")[2] != job.cluster:
                owner = f"whose owner has the UID of {job.cluster}'s {self.kind} {job.name}"
                proof = f"{change.writer} wrote a Workload on {change.cluster} {owner}"
                yield Evidence(change.cluster, job.cluster, proof)
