"""Faults as a test handles them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import TracebackType
from typing import Any, Self

from harness.errors import InputError, UnavailableError, WrongTypeError
from harness.history.vocabulary import Vocabulary
from harness.history.waiting import Waiter
from harness.kube.helpers import check_condition, check_path
from harness.links.faults import Fault, State
from harness.links.injector import Crash, FaultInjector, Injection
from harness.verdict import Problems, Rank

_REMEDY = "Check its selectors against fleet.history.requests(), or call wait_hit() before it ends."


class ActiveFault:
    """A fault that is in force until `end()`, the end of its `with` block, or the end of the test.

    ```python
    with fleet.inject("hold", client="kueue@manager", verb="create", resource="RayJob") as hold:
        job = fleet.submit(jobs.rayjob("train"))
        hold.wait_hit()
        assert not any(job.on(worker) for worker in fleet.workers)
    job.wait_running()
    ```

    `Fleet.inject` returns one. If it has had no effect on a client by its end, the test fails.
    """

    def __init__(self, injection: Injection, remedy: str | None, faults: "Faults") -> None:
        self.fault = injection.fault
        """The `Fault` that it carries out."""
        self._injection = injection
        self._remedy = remedy
        self._injector, self._waiter, self._problems = faults.injector, faults.waiter, faults.problems

    @property
    def hits(self) -> list[str]:
        """A list with a line of text for each request, watch event or link that it has affected so far."""
        return list(self._injection.hits)

    @property
    def held(self) -> int:
        """How many requests or watch events it is holding now."""
        return sum(not each.done() for each in list(self._injection.held))

    def wait_hit(self, count: int = 1, *, timeout: float | None = None) -> None:
        """Wait until it has had `count` hits. Raises `WaitTimeoutError` after `timeout`, or `--fleet-timeout`."""
        __tracebackhide__ = True
        if type(count) is not int or count < 1:
            raise WrongTypeError("wait_hit", f"{count!r} is no number of hits to wait for; give 1 or more")
        self._waiter.eventually(lambda: len(self.hits) >= count, f"hit {count} of the fault `{self.fault}`", timeout)

    def release(self, count: int | None = None) -> None:
        """Let the oldest `count` held requests or events go on, by default all. The fault still holds later ones."""
        self._injector.loop.call(lambda: self._injection.release(count))

    def end(self) -> None:
        """Undo the fault, and release what it holds. Raises `FleetError` if it never fired, or on any other finding."""
        __tracebackhide__ = True
        self._conclude()
        self._waiter.raise_findings()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        __tracebackhide__ = True
        if error is None:
            self.end()
        else:
            # A skip is no Exception, nor is Ctrl-C. If the test goes on after all, its end will judge this fault.
            self._conclude(judged=isinstance(error, Exception) and not isinstance(error, UnavailableError))

    def _conclude(self, *, judged: bool = True) -> None:
        self._injector.loop.run(self._injector.end(self._injection))
        if judged and self._remedy and not self.hits:
            text = f"the fault `{self.fault}` never fired, so the test did not test it. {self._remedy}"
            self._problems.report(Rank.FAULT, text)


@dataclass
class Faults:
    """All of one fleet's."""

    injector: FaultInjector
    waiter: Waiter
    problems: Problems
    crash: Crash
    injected: list[ActiveFault] = field(default_factory=list)

    def inject(
        self, fault: Fault, remedy: str | None = _REMEDY, *, planned: bool = False, crash: Crash | None = None
    ) -> ActiveFault:
        """`remedy` is said if it never fires. With None, it need not."""
        history = self.waiter.history
        history.catch_up()
        try:
            fault = _understood(fault, history.vocabulary)
        except InputError:
            if remedy:  # A hunt aims at whatever it saw, such as a kind that the test has yet to define.
                raise
        history.note("fault", f"injected: {fault}")
        injection, after = Injection(fault, planned, crash or self.crash), fault.after

        def is_triggered() -> bool:
            objects = history.objects().items()
            return after is not None and any(after.holds_for(slot.cluster, obj, False) for slot, obj in objects)

        self.injector.loop.call(lambda: self.injector.inject(injection, triggered=is_triggered()))
        self.injected.append(ActiveFault(injection, remedy, self))
        return self.injected[-1]


class LinkHandle:
    """The links from some clients to one cluster, as `Fleet.link` returns them."""

    def __init__(self, inject: Callable[..., ActiveFault], client: str, cluster: str) -> None:
        self._inject = partial(inject, client=client, cluster=cluster)

    def cut(self) -> ActiveFault:
        """Reset every connection and refuse new ones, until the `ActiveFault` that this returns ends."""
        return self._inject("cut")

    def inject(self, action: str, **settings: Any) -> ActiveFault:
        """Call `Fleet.inject` with `client` and `cluster` filled in, and return its `ActiveFault`."""
        return self._inject(action, **settings)


def _understood(fault: Fault, words: Vocabulary) -> Fault:
    """With each name checked, and spelt as the links and the history spell it."""
    client = words.client(fault.client)
    words.clusters(fault.cluster)
    words.subresource(fault.subresource)
    words.name(fault.name, fault.resource)
    states = {name: _understood_state(state, words) for name in ("after", "until") if (state := getattr(fault, name))}
    return fault.model_copy(update={"client": client, "resource": words.resource(fault.resource), **states})


def _understood_state(state: State, words: Vocabulary) -> State:
    kind = words.kind(state.kind)
    words.clusters(state.cluster)
    words.name(state.name, state.kind)
    for path in state.fields:
        check_path(path)
    if state.condition is not None:
        check_condition(state.condition, kind, [])
    return state.model_copy(update={"kind": kind})
