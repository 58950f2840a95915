"""The statuses that a kubelet gives a pod. Each function edits one in place, and changes nothing the second time."""

import time
from ipaddress import IPv4Address

from harness.execution.outcomes import Exit
from harness.jobs.pods import has_ended
from harness.kube.conditions import is_true, set_condition
from harness.kube.objects import Obj, dig, ensure, timestamp, uid_of

# Set aside for benchmarks, and so routed nowhere.
_FIRST_ADDRESS, _ADDRESSES = IPv4Address("198.18.0.0"), 2**17
_KILLED = Exit(137)


def has_started(pod: Obj) -> bool:
    return bool(dig(pod, "status.phase", "Pending") != "Pending")


def running_containers(pod: Obj) -> list[Obj]:
    """Their statuses."""
    return [each for each in dig(pod, "status.containerStatuses", []) if "running" in each["state"]]


def wait(pod: Obj) -> None:
    """As while its images are pulled."""
    status, waiting = ensure(pod, "status"), {"waiting": {"reason": "ContainerCreating"}}
    status.setdefault("startTime", timestamp())
    status["containerStatuses"] = [_container(each, waiting) for each in pod["spec"]["containers"]]
    set_readiness(pod)


def start(pod: Obj) -> None:
    """Its init containers have done their work, and every probe passes."""
    status, now = ensure(pod, "status"), timestamp()
    running, done = {"running": {"startedAt": now}}, _terminated(Exit(0), time.time())
    address = str(_FIRST_ADDRESS + int(uid_of(pod)[:8], 16) % _ADDRESSES)
    status.update(phase="Running", podIP=address, podIPs=[{"ip": address}], startTime=status.get("startTime", now))
    status["containerStatuses"] = [_container(each, running) for each in pod["spec"]["containers"]]
    status["initContainerStatuses"] = [
        _container(each, running if each.get("restartPolicy") == "Always" else done) | {"ready": True}
        for each in dig(pod, "spec.initContainers", [])
    ]
    for type in ("PodReadyToStartContainers", "Initialized"):
        set_condition(pod, type, True, "")


def end_container(pod: Obj, container: Obj, how: Exit, *, ago: float = 0) -> None:
    """`container` is its status. It starts again at once if the pod's restart policy says so."""
    ended = _terminated(how, time.time() - ago)
    if restarts(pod, how):
        running = {"running": {"startedAt": timestamp()}}
        container.update(state=running, lastState=ended, restartCount=container["restartCount"] + 1)
    else:
        container.update(state=ended, ready=False, started=False)


def crash_loop(container: Obj, how: Exit, times: int) -> None:
    container.update(state={"waiting": {"reason": "CrashLoopBackOff"}}, ready=False, started=False)
    container.update(lastState=_terminated(how, time.time()), restartCount=max(times, container["restartCount"] + 1))


def kill(pod: Obj) -> None:
    """As its deletion does."""
    if not has_ended(pod):
        for each in (each for each in dig(pod, "status.containerStatuses", []) if "terminated" not in each["state"]):
            each.update(state=_terminated(_KILLED, time.time()), ready=False, started=False)
        _finish(pod, "Failed")


def restarts(pod: Obj, how: Exit) -> bool:
    policy = pod["spec"]["restartPolicy"]
    return bool(policy == "Always" or (policy == "OnFailure" and how.code))


def conclude(pod: Obj) -> None:
    """Let the phase and the conditions follow the containers."""
    codes = [dig(each, "state.terminated.exitCode") for each in dig(pod, "status.containerStatuses", [])]
    if None in codes:
        set_readiness(pod)
    else:
        _finish(pod, "Failed" if any(codes) else "Succeeded")


def set_readiness(pod: Obj) -> None:
    """A readiness gate is for its own controller to open."""
    ready = len(running_containers(pod)) == len(pod["spec"]["containers"])
    is_open = all(is_true(pod, each["conditionType"]) for each in dig(pod, "spec.readinessGates", []))
    reason = {"Succeeded": "PodCompleted", "Failed": "PodFailed"}.get(dig(pod, "status.phase"), "ContainersNotReady")
    _set(pod, "ContainersReady", "" if ready else reason)
    _set(pod, "Ready", reason if not ready else "" if is_open else "ReadinessGatesNotReady")


def set_unreachable(pod: Obj) -> None:
    if is_true(pod, "Ready"):
        _set(pod, "Ready", "NodeNotReady")


def _set(pod: Obj, type: str, why_not: str) -> None:
    """With no empty field, which the apiserver would drop, so that a status that has not changed compares equal."""
    shown = set_condition(pod, type, not why_not, why_not)
    for name in [name for name, value in shown.items() if value == ""]:
        del shown[name]


def _finish(pod: Obj, phase: str) -> None:
    ensure(pod, "status")["phase"] = phase
    for each in (each for each in dig(pod, "status.initContainerStatuses", []) if "running" in each["state"]):
        each.update(state=_terminated(Exit(0), time.time()), ready=False, started=False)
    set_readiness(pod)


def _container(spec: Obj, state: Obj) -> Obj:
    runs = "running" in state
    shown = {"name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0, "lastState": {}}
    return {**shown, "state": state, "ready": runs, "started": runs}


def _terminated(how: Exit, moment: float) -> Obj:
    times = {"startedAt": timestamp(moment), "finishedAt": timestamp(moment)}
    told = {"reason": "Error" if how.code else "Completed", **({"message": how.message} if how.message else {})}
    return {"terminated": {"exitCode": how.code, **told, **times}}
