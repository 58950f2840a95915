"""Waiting for every queue, check and connection to be Active, and finding the first cause of one that is not."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from harness.checking.report import Finding
from harness.checking.site import Site
from harness.errors import WaitTimeoutError
from harness.history.refusals import Refusals
from harness.history.waiting import Waiter
from harness.kube import kueue
from harness.kube.conditions import condition
from harness.kube.objects import Key, Obj, dig
from harness.kube.resources import Resource
from harness.topology.topology import SYSTEM_NAME

# Any other reason may only mean that the controller has not yet seen an object that is there.
_LASTING = (
    *("ClientConnectionFailed", "Stopped", "MultipleMultiKueueAdmissionChecks"),
    "MultiKueueAdmissionCheckAppliedPerFlavor",
)


@dataclass(frozen=True)
class Activation:
    sites: Sequence[Site]
    has_reconcilers: bool
    """One of the user's own may answer an admission check."""

    @property
    def awaited(self) -> list[tuple[Site, Obj]]:
        return [(site, obj) for site in self.sites for resource in kueue.REPORTING_ACTIVE for obj in site.all(resource)]

    def findings(self, waiter: Waiter, refusals: Refusals) -> Iterator[Finding]:
        """It waits only for what could yet become Active."""

        def is_blind(site: Site) -> bool:
            """Its controllers wait for their caches, which this keeps from filling."""
            own = [each for each in refusals.found if each.client == f"{SYSTEM_NAME}@{site.name}"]
            return any((each.cluster, each.verb) == (site.name, "list") for each in own)

        def is_decided() -> bool:
            return all(
                site.is_active(obj) or is_blind(site) or self._is_doomed(site, obj) for site, obj in self.awaited
            )

        with suppress(WaitTimeoutError):
            waiter.eventually(is_decided)
        for site, obj in self.awaited:
            mistakes = list(self._mistakes(site, obj))
            yield from filter(None, mistakes)
            is_first = all(site.is_active(each) for each in self._needs(site, obj))
            if not mistakes and is_first and not site.is_active(obj) and not is_blind(site):
                shown = condition(site.now(obj), "Active")
                why = f"{shown['reason']}: {shown.get('message')}" if shown else "no controller has looked at it"
                yield site.finding(obj, f"it is not Active: {why}")

    def _is_doomed(self, site: Site, obj: Obj) -> bool:
        needs = self._needs(site, obj)
        doomed = [self._is_doomed(site, each) for each in needs]
        if obj["kind"] == kueue.ADMISSION_CHECK.kind and needs:
            return all(doomed)
        is_lasting = dig(condition(site.now(obj), "Active"), "reason") in _LASTING
        return is_lasting or any(doomed) or bool(list(self._mistakes(site, obj)))

    def _needs(self, site: Site, obj: Obj) -> list[Obj]:
        found = [
            site.find(resource, name) for resource, name in _references(site, obj) if resource in kueue.REPORTING_ACTIVE
        ]
        return list(filter(None, found))

    def _mistakes(self, site: Site, obj: Obj) -> Iterator[Finding | None]:
        """None stands for one that has been reported already."""
        config = site.configuration_of(obj)
        for resource, name in _references(site, obj):
            if site.find(resource, name) is None:
                key = Key(resource.kind, "", name)
                cause = f"it names the {key}, which is not there; add that, or correct the name"
                yield None if site.was_given(key) else site.finding(config or obj, cause)
        if obj["kind"] != kueue.ADMISSION_CHECK.kind or config:
            return
        if (controller := dig(obj, "spec.controllerName")) == kueue.MULTIKUEUE:
            key = Key(kueue.MULTIKUEUE_CONFIG.kind, "", dig(obj, "spec.parameters.name", ""))
            cause = (
                f"its parameters, {dig(obj, 'spec.parameters')}, name no MultiKueueConfig that is there; correct them"
            )
            is_reported = site.was_given(key) and not site.find(kueue.MULTIKUEUE_CONFIG, key.name)
            yield None if is_reported else site.finding(obj, cause)
        elif not self.has_reconcilers:
            remedy = f"write {kueue.MULTIKUEUE}, or run its controller as one of the topology's `reconcilers`"
            yield site.finding(obj, f"no controller here answers to its controllerName, {controller}; {remedy}")


def _references(site: Site, obj: Obj) -> list[tuple[Resource, str]]:
    if obj["kind"] == kueue.LOCAL_QUEUE.kind:
        return [(kueue.CLUSTER_QUEUE, dig(obj, "spec.clusterQueue", ""))]
    if obj["kind"] == kueue.CLUSTER_QUEUE.kind:
        flavors = dict.fromkeys(flavor for flavor, _ in kueue.nominal_quota(obj))
        return [
            *((kueue.RESOURCE_FLAVOR, name) for name in flavors),
            *((kueue.ADMISSION_CHECK, name) for name in kueue.queue_checks(obj)),
        ]
    return [(kueue.MULTIKUEUE_CLUSTER, name) for name in dig(site.configuration_of(obj), "spec.clusters", [])]
