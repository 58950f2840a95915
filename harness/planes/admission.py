"""Installing webhooks, and knowing when the apiserver has started to use them."""

import secrets
from collections.abc import Sequence
from functools import partial

from harness.kube.errors import ApiError
from harness.kube.objects import Obj, clone, ensure
from harness.kube.resources import CONFIG_MAP, Resource
from harness.planes.plane import Plane
from harness.planes.policies import PROBE_LABEL

_API_VERSION = "admissionregistration.k8s.io/v1"
MUTATING = Resource(_API_VERSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", False)
VALIDATING = Resource(_API_VERSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", False)


def install_webhooks(plane: Plane, *, mutating: Sequence[Obj] = (), validating: Sequence[Obj] = ()) -> None:
    """Return once these webhooks, and every earlier change to any webhook configuration, are in force.

    The apiserver follows configurations by watch. So each one that we add carries a sentinel, a webhook that
    fails for just one labelled dry run. When that dry run fails, the watch has come that far: in particular
    it has passed the removal of the last test's webhooks.
    """
    probes = [_install(plane, MUTATING, mutating), _install(plane, VALIDATING, validating)]
    for probe in probes:
        plane.wait_until(partial(_is_refused, plane, probe), "the webhooks to come into force", timeout=60)


def sparing_probes(webhook: Obj) -> Obj:
    """The same webhook, blind to our dry runs. One that is not listening yet would refuse them first."""
    spared = clone(webhook)
    selector = ensure(spared, "objectSelector")
    unlabelled = {"key": PROBE_LABEL, "operator": "DoesNotExist"}
    selector["matchExpressions"] = [*(selector.get("matchExpressions") or ()), unlabelled]
    return spared


def _install(plane: Plane, resource: Resource, webhooks: Sequence[Obj]) -> str:
    probe = f"probe-{secrets.token_hex(4)}"
    sentinel = {
        "name": f"{probe}.mkharness.test",
        "clientConfig": {"service": {"namespace": "default", "name": probe}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "objectSelector": {"matchLabels": {PROBE_LABEL: probe}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    # Configurations are called in the order of their names; no other webhook may get in the sentinel's way.
    entries = [sentinel, *map(sparing_probes, webhooks)]
    configuration = {"metadata": {"name": f"0-mkharness-{probe}"}, "webhooks": entries}
    plane.admin.call("POST", resource.path(), configuration)
    return probe


def _is_refused(plane: Plane, probe: str) -> bool:
    config_map = {"metadata": {"name": probe, "labels": {PROBE_LABEL: probe}}}
    try:
        plane.admin.call("POST", CONFIG_MAP.path("default"), config_map, query={"dryRun": "All"})
    except ApiError as error:
        return f"{probe}.mkharness.test" in error.message
    return False
