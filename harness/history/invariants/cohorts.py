"""What a cluster's ClusterQueues and Cohorts allow, by Kueue's rules for borrowing and lending."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from harness.history.changes import Change
from harness.kube import kueue
from harness.kube.objects import Obj, dig
from harness.kube.quantities import parse_quantity

COHORT = "Cohort"

Share = tuple[str, str]
"""A flavor and a resource."""


class Node(NamedTuple):
    kind: str
    name: str


class Excess(NamedTuple):
    node: Node
    used: Fraction
    allowed: Fraction


class Quotas:
    """The queues and cohorts as they stood at one time. A cohort that is only named has no quota of its own."""

    def __init__(self, definitions: Mapping[Node, Change]) -> None:
        self.definitions = definitions
        self._read: dict[Node, dict[Share, Obj]] = {}

    def flavor_for(self, queue: str, resource: str) -> str | None:
        shares = self._shares(Node(kueue.CLUSTER_QUEUE.kind, queue))
        return next((flavor for flavor, name in shares if name == resource), None)

    def excess(self, queue: str, share: Share, usage: Mapping[str, kueue.Usage]) -> Excess | None:
        """The first limit that is passed, from the queue up to the root of its cohorts. `usage` is by queue."""
        node = Node(kueue.CLUSTER_QUEUE.kind, queue)
        if share not in self._shares(node):
            return Excess(node, usage[queue][share], Fraction())
        path: list[Node] = []
        while True:
            quota, used = self._totals(node, share, usage, ())
            path.append(node)
            parent = self._parent(node)
            if parent is None or parent in path:
                return Excess(node, used, quota) if used > quota else None
            borrowable = self._amount(node, share, "borrowingLimit")
            if borrowable is not None and used > quota + borrowable:
                return Excess(node, used, quota + borrowable)
            if used <= self._kept(node, share, quota):
                return None
            node = parent

    def _totals(
        self, node: Node, share: Share, usage: Mapping[str, kueue.Usage], above: tuple[Node, ...]
    ) -> tuple[Fraction, Fraction]:
        """Its quota and its usage. A cohort has what its members lend, and uses what they do not keep."""
        quota = self._amount(node, share, "nominalQuota") or Fraction()
        if node.kind != COHORT:
            return quota, usage.get(node.name, {}).get(share, Fraction())
        used = Fraction()
        for member in self._members(node):
            if member not in (*above, node):
                its_quota, its_use = self._totals(member, share, usage, (*above, node))
                kept = self._kept(member, share, its_quota)
                quota, used = quota + its_quota - kept, used + max(its_use - kept, Fraction())
        return quota, used

    def _kept(self, node: Node, share: Share, quota: Fraction) -> Fraction:
        lendable = self._amount(node, share, "lendingLimit")
        return Fraction() if lendable is None else max(quota - lendable, Fraction())

    def _members(self, cohort: Node) -> Iterator[Node]:
        return (each for each in self.definitions if self._parent(each) == cohort)

    def _parent(self, node: Node) -> Node | None:
        spec = self._spec(node)
        name = spec.get("parentName") or spec.get("cohortName") or spec.get("cohort")
        return Node(COHORT, name) if name else None

    def _amount(self, node: Node, share: Share, field: str) -> Fraction | None:
        written = self._shares(node).get(share, {}).get(field)
        return None if written is None else parse_quantity(written)

    def _shares(self, node: Node) -> dict[Share, Obj]:
        if node not in self._read:
            self._read[node] = {
                (flavor["name"], resource["name"]): resource
                for group in dig(self._spec(node), "resourceGroups", [])
                for flavor in group["flavors"]
                for resource in flavor["resources"]
            }
        return self._read[node]

    def _spec(self, node: Node) -> Obj:
        spec: Obj = dig(self.definitions[node].object, "spec", {}) if node in self.definitions else {}
        return spec
