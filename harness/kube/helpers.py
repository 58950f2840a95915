"""The readers of objects that `harness` exports. Each refuses what it could only ever answer "no" to."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from harness.errors import UnknownNameError, WrongTypeError
from harness.kube import conditions
from harness.kube.objects import Obj
from harness.kube.spelling import as_text, slip_of

_STEP = r"[^.\[\]{}*$\s]+"
_PATH = re.compile(rf"[^./\[\]{{}}*$\s]+(\.{_STEP})*")
_INDEX = re.compile(r"-?\d+")
_OF_EVERY_OBJECT = ("apiVersion", "kind", "metadata", "spec", "status")
# Their keys are the user's own words.
_FREE_FORM = ("labels", "annotations", "data", "stringData", "binaryData", "matchLabels", "nodeSelector")
_ACTIVE = ("Active",)
_CONDITIONS: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        "Workload": ("QuotaReserved", "Admitted", "PodsReady", "Finished", "Evicted", "Preempted", "Requeued"),
        "Job": ("Complete", "Failed", "Suspended", "SuccessCriteriaMet", "FailureTarget"),
        "JobSet": ("Completed", "Failed", "Suspended"),
        "TrainJob": ("Complete", "Failed", "Suspended"),
        **dict.fromkeys(("ClusterQueue", "LocalQueue", "AdmissionCheck", "MultiKueueCluster"), _ACTIVE),
    }
)


def dig(obj: Any, path: str, default: Any = None) -> Any:
    """Return the value at a dotted path such as `status.jobsStatus.0.active`, or `default` if it is absent or null.

    `obj` may be None. A key may have dots of its own, as in `metadata.labels.kueue.x-k8s.io/queue-name`. Raises
    `InputError` if `obj` is no dict or list, if the path is malformed, or if a step is one letter away from a real
    field.
    """
    if not isinstance(obj, Mapping | list | None):
        raise _no_object("dig", obj)
    steps, parent = check_path(path).split("."), ""
    while steps:
        if isinstance(obj, list):
            if not _INDEX.fullmatch(steps[0]):
                problem = f"{parent or 'the value'} is a list, which has no {steps[0]!r}; give an index, such as 0"
                raise UnknownNameError(f"dig({path!r})", problem)
            parent = steps.pop(0)
            obj = obj[int(parent)] if -len(obj) <= int(parent) < len(obj) else None
        elif not isinstance(obj, Mapping):
            return default
        elif count := next((n for n in range(1, len(steps) + 1) if ".".join(steps[:n]) in obj), 0):
            parent, steps = ".".join(steps[:count]), steps[count:]
            obj = obj[parent]
        else:
            if parent not in _FREE_FORM:
                _refuse_slip(path, steps[0], obj)
            return default
    return default if obj is None else obj


def condition(obj: Obj | None, type: str) -> Obj | None:
    """Return the entry of `status.conditions` that has this type, or None if it is absent or `obj` is None.

    Raises `InputError` if `obj` is not a whole object, or if `type` is one letter away from a real condition.
    """
    return conditions.condition(obj, _condition_type("condition", obj, type))


def is_true(obj: Obj | None, type: str) -> bool:
    """Return whether the object has that condition with the status True. It is False if `obj` is None.

    Raises `InputError` as `condition` does.
    """
    return conditions.is_true(obj, _condition_type("is_true", obj, type))


def set_condition(obj: Obj, type: str, status: bool, reason: str, message: str = "") -> Obj:
    """Add or change a condition in the dict `obj`, and return the condition. Nothing is sent to a cluster.

    The transition time moves only when the status does. Raises `InputError` if `obj` is no dict, or if `status` is not
    True, False or `"Unknown"`.
    """
    if not isinstance(obj, dict):
        raise _no_object("set_condition", obj)
    if str(status) not in ("True", "False", "Unknown"):
        raise WrongTypeError("set_condition", f"{status!r} is no status; give True or False", field="status")
    return conditions.set_condition(obj, as_text(type, "condition"), status, reason, message)


def check_path(path: object) -> str:
    if not _PATH.fullmatch(text := as_text(path, "path")):
        dotted = re.sub(r"[\[\]/.'\"]+", ".", text.strip("{}$ ")).strip(".")
        remedy = f"did you mean {dotted!r}?" if _PATH.fullmatch(dotted) else "write it like status.conditions.0.type"
        raise UnknownNameError("path", f"{text!r} is not a dotted path; {remedy}")
    return text


def check_condition(type: object, kind: str | None, present: list[str]) -> str:
    """Any object may have a condition of its controller's own, so only a slip of a known one is refused."""
    usual = _CONDITIONS.get(kind, ()) if kind else [each for types in _CONDITIONS.values() for each in types]
    if not (text := as_text(type, "condition")) or " " in text or "=" in text:
        raise UnknownNameError("condition", f"{text!r} is no condition's type; give one such as 'Admitted'")
    if meant := slip_of(text, [*usual, *present]):
        raise UnknownNameError("condition", f"{kind or 'it'} has no condition {text!r}; did you mean {meant!r}?")
    return text


def _condition_type(caller: str, obj: Obj | None, type: str) -> str:
    if obj is None:
        return check_condition(type, None, [])
    if not isinstance(obj, dict):
        raise _no_object(caller, obj)
    if "conditions" in obj or isinstance(obj.get("status"), str):
        raise WrongTypeError(caller, "it was given a status or a condition; give the whole object")
    present = [str(each.get("type")) for each in dig(obj, "status.conditions", [])]
    return check_condition(type, obj.get("kind"), present)


def _refuse_slip(path: str, step: str, obj: Mapping[Any, Any]) -> None:
    fields = [*filter(lambda each: isinstance(each, str), obj), *(_OF_EVERY_OBJECT if "apiVersion" in obj else ())]
    # Many kinds have both a field and its plural, such as podIP and podIPs.
    if meant := slip_of(
        step, [each for each in fields if step not in (f"{each}s", each.removesuffix("s")) or each == step]
    ):
        raise UnknownNameError(f"dig({path!r})", f"there is no field {step!r}; did you mean {meant!r}?")


def _no_object(caller: str, value: object) -> WrongTypeError:
    remedy = "give a dict, such as job.on(cluster), job.workload or change.object"
    return WrongTypeError(caller, f"{value!r:.80} is a {type(value).__name__}, and no object; {remedy}")
