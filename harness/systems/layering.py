"""Laying a cluster's own objects over the manifests, so that it has one Kueue install."""

from collections.abc import Collection, Sequence

from harness.controllers.installs import Install, install_of, reading
from harness.execution.operators.operator import Operator
from harness.kube import kueue
from harness.kube.objects import Obj, dig
from harness.kube.resources import CRD, group_of
from harness.planes.admission import MUTATING, VALIDATING
from harness.systems.recognising import is_kueues_webhooks, manager_container
from harness.topology.applied.written import Written


def layered(given: Sequence[Sequence[Written]], applied: Sequence[Written], withheld: Collection[str]) -> Install:
    """A later install of Kueue replaces an earlier one whole. The manifests supply no CRD of a `withheld` group."""
    installs = [layer for layer in (*given, applied) if _is_whole_install(layer)]
    replaces_crds = bool(installs) and kueue.GROUP in crd_groups(installs[-1])

    def is_replaced(obj: Obj) -> bool:
        if obj["kind"] == CRD.kind:
            return replaces_crds and dig(obj, "spec.group") == kueue.GROUP
        return group_of(obj["apiVersion"]) != MUTATING.group or is_kueues_webhooks(obj)

    def kept(layer: Sequence[Written]) -> list[Written]:
        is_older = any(layer is each for each in installs) and layer is not installs[-1]
        supplied = [each for each in layer if crd_groups([each]).isdisjoint(withheld)]
        return [each for each in supplied if not (is_older and is_replaced(each.obj))]

    return install_of([kept(layer) for layer in given], applied)


def without_webhooks_of(
    operators: Sequence[Operator], layers: Sequence[Sequence[Written]]
) -> tuple[list[list[Written]], dict[str, list[Obj]]]:
    """The layers' other objects, and each operator's last configurations. Unrendered, all have the same two names."""
    found: dict[str, dict[str, Obj]] = {each.name: {} for each in operators}

    def is_taken(file: str, obj: Obj) -> bool:
        if obj["kind"] not in (MUTATING.kind, VALIDATING.kind):
            return False
        with reading(file, obj):
            owner = None if is_kueues_webhooks(obj) else next((each for each in operators if each.owns(obj)), None)
        if owner:
            found[owner.name][obj["kind"]] = {**obj, "metadata": {"name": f"{owner.name}-webhooks"}}
        return bool(owner)

    others = [[each for each in layer if not is_taken(each.file, each.obj)] for layer in layers]
    return others, {name: list(by_kind.values()) for name, by_kind in found.items()}


def _is_whole_install(layer: Sequence[Written]) -> bool:
    """A Deployment by itself only takes the place of its namesake."""
    has_deployment = has_webhooks = False
    for file, obj, _ in layer:
        with reading(file, obj):
            has_deployment |= bool(manager_container(obj))
            has_webhooks |= is_kueues_webhooks(obj)
    return has_deployment and has_webhooks


def crd_groups(objects: Sequence[Written]) -> set[str]:
    return {str(dig(each.obj, "spec.group")) for each in objects if each.obj["kind"] == CRD.kind}
