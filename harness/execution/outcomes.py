"""What a test has decided in the place of the programs that pods would run."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from harness.kube.objects import Obj, dig, uid_of

Stall = Literal["startup", "submission", "teardown"]


class Result(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    STOPPED = auto()
    SUBMISSION_FAILED = auto()


@dataclass(frozen=True)
class Ending:
    result: Result
    message: str


class Exit(NamedTuple):
    code: int
    message: str = ""


class JobOutcomes:
    """One per test. It outlives any restart of the operators or the kubelet, as real pods would."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._endings: dict[str, Ending] = {}
        self._exits: dict[tuple[str, str, int], Exit] = {}
        self._stalls: list[Stall] = []
        self._failed_nodes: list[tuple[str, str]] = []
        self._listeners: list[Callable[[str | None], None]] = []

    def end(self, run_id: str, ending: Ending) -> None:
        with self._lock:
            if run_id in self._endings:
                return
            self._endings[run_id] = ending
        self._notify(run_id)

    def ending(self, run_id: str) -> Ending | None:
        return self._endings.get(run_id)

    def end_containers(self, pod: Obj, containers: Iterable[str], how: Exit) -> None:
        """Only the runs that the pod's status shows, and none after a restart."""
        self._exits.update({_run_of(pod, each): how for each in containers})
        self._notify(uid_of(pod))

    def exit_of(self, pod: Obj, container: str) -> Exit | None:
        return self._exits.get(_run_of(pod, container))

    @contextmanager
    def stall(self, step: Stall) -> Iterator[None]:
        self._stalls.append(step)
        try:
            yield
        finally:
            self._stalls.remove(step)
            self._notify(None)

    def is_stalled(self, step: Stall) -> bool:
        return step in self._stalls

    @contextmanager
    def fail_node(self, cluster: str, node: str) -> Iterator[None]:
        self._failed_nodes.append((cluster, node))
        self._notify(None)
        try:
            yield
        finally:
            self._failed_nodes.remove((cluster, node))
            self._notify(None)

    def has_failed(self, cluster: str, node: str) -> bool:
        return (cluster, node) in self._failed_nodes

    def subscribe(self, listener: Callable[[str | None], None]) -> None:
        """`listener` is given the run or the pod's UID that has ended, or None when anything may have changed."""
        self._listeners.append(listener)

    def _notify(self, run_id: str | None) -> None:
        for listener in tuple(self._listeners):
            listener(run_id)


def _run_of(pod: Obj, container: str) -> tuple[str, str, int]:
    statuses = dig(pod, "status.containerStatuses", [])
    return uid_of(pod), container, sum(each["restartCount"] for each in statuses if each["name"] == container)
