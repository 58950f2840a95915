"""One job kind's example job, and the questions that the tests of every kind ask about it."""

from collections import Counter
from fractions import Fraction

from harness import dig, parse_quantity

from ..support import pod_sets

GPU = "nvidia.com/gpu"


def amounts(quantities):
    values = {GPU if name == "gpu" else name: parse_quantity(each) for name, each in quantities.items()}
    return {name: value for name, value in values.items() if value}


class Subject:
    def __init__(self, kind, fleet):
        self.kind = kind
        self.total = amounts(kind.example("any").total)
        self._fleet = fleet

    def submit(self, name="train"):
        return self._fleet.submit(self.kind.example(name).manifest)

    def room(self, jobs=1, *, short_of=None):
        """A quota for exactly so many jobs, less the smallest step of one resource."""
        room = {name: value * jobs for name, value in self.total.items()}
        if short_of:
            room[short_of] -= Fraction(1, 1000) if short_of == "cpu" else 1
        return {name: f"{int(value * 1000)}m" for name, value in room.items()}

    def end(self, job):
        if self.kind.finishes:
            job.succeed()
        else:
            job.delete()

    def hosts(self, job):
        """The workers on which the job has existed at any time. Of a Deployment, only the pods go there."""
        if self.kind.name == "Deployment":
            changes = [each for each in self._fleet.history.changes("Pod") if each.key.name.startswith(job.name)]
        else:
            changes = self._fleet.history.changes(self.kind.resource, job.name)
        return {each.cluster for each in changes} - {self._fleet.manager.name}

    def last_copy(self, job, worker):
        return self._fleet.history.changes(self.kind.resource, job.name, cluster=worker)[-1].object

    def assert_admitted_whole(self, job, cluster):
        workload = job.workload_on(cluster)
        assignments = dig(workload, "status.admission.podSetAssignments", [])
        pods = dict(self.kind.example(job.name).pods)
        assert pod_sets(workload) == pods
        assert {each["name"]: each["count"] for each in assignments} == pods
        assert sum((Counter(amounts(each.get("resourceUsage", {}))) for each in assignments), Counter()) == self.total

    def wait_reserved(self, cluster, *, jobs):
        expected = {name: value * jobs for name, value in self.total.items() if jobs}
        what = f"{cluster.name} to reserve exactly {self.room(jobs)}"
        self._fleet.eventually(lambda: amounts(cluster.reserved()) == expected, what=what)
