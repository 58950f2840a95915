"""The namespace that Kueue is installed in, and the one that the harness's jobs go to."""

import orjson

from harness.errors import InputError
from harness.kube import rbac
from harness.kube.objects import Obj, dig

_NAME_LABEL = "kubernetes.io/metadata.name"


def moved(obj: Obj, old: str, new: str) -> Obj:
    """An object of the release's manifest, as an install into another namespace has it."""
    result: Obj = obj if old == new else orjson.loads(orjson.dumps(obj).replace(orjson.dumps(old), orjson.dumps(new)))
    return result


def labels_to_be_managed(namespace: str, config: Obj, file: str) -> dict[str, str]:
    """What the namespace needs for Kueue to see its jobs."""
    selector = dig(config, "managedJobsNamespaceSelector", {})
    labels = dict(dig(selector, "matchLabels", {}))
    for term in dig(selector, "matchExpressions", []):
        if term["operator"] in ("In", "Exists"):
            labels.setdefault(term["key"], dig(term, "values.0", "true"))
    labels.pop(_NAME_LABEL, None)
    if not rbac.selects(selector, {**labels, _NAME_LABEL: namespace}):
        problem = (
            f"cannot select the namespace {namespace}, so Kueue would ignore every job; set the topology's `namespace`"
        )
        raise InputError(file, problem, field="managedJobsNamespaceSelector")
    return labels
