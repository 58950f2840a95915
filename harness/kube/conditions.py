"""Reading and writing `status.conditions`."""

from harness.kube.objects import Obj, dig, ensure, timestamp


def condition(obj: Obj | None, type: str) -> Obj | None:
    """The condition of that type, or None if the object or the condition is absent."""
    return next((each for each in dig(obj, "status.conditions", []) if each.get("type") == type), None)


def is_true(obj: Obj | None, type: str) -> bool:
    found = condition(obj, type)
    return found is not None and found.get("status") == "True"


def set_condition(obj: Obj, type: str, status: bool, reason: str, message: str = "") -> Obj:
    """Set a condition in place and return it. The transition time moves only when the status does."""
    current = condition(obj, type)
    if current is None:
        current = {"type": type}
        ensure(obj, "status").setdefault("conditions", []).append(current)
    if current.get("status") != str(status):
        current.update(status=str(status), lastTransitionTime=timestamp())
    current.update(reason=reason, message=message)
    return current


def describe_conditions(obj: Obj) -> str:
    """For example `QuotaReserved=False/Pending Admitted=False/NoReservation`."""
    return " ".join(
        f"{each.get('type')}={each.get('status')}/{each.get('reason', '')}"
        for each in dig(obj, "status.conditions", [])
    )
