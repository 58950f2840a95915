"""Waiting on state. A wait is woken by each change on any cluster."""

import dis
import inspect
import itertools
import time
from collections.abc import Callable
from typing import TypeVar

import tenacity

from harness.errors import HarnessError, WaitTimeoutError
from harness.history.history import History
from harness.kube.errors import NotFoundError
from harness.links.stopwatch import Stopwatch

_T = TypeVar("_T")
# For checks on things that the history does not hear of, such as a controller's memory.
_POLL = 0.1


class _NotYet(Exception):
    """The only thing that is retried, so that a bug in a check fails at once."""


class Waiter:
    def __init__(
        self,
        history: History,
        raise_findings: Callable[[], None],
        stalled: Stopwatch,
        *,
        timeout: float,
        catch_up: Callable[[], None],
        last_seen: Callable[[], str],
    ) -> None:
        self._history = history
        self._raise_findings = raise_findings
        self._stalled = stalled
        self._timeout = timeout
        self._catch_up = catch_up
        self._last_seen = last_seen

    def eventually(self, check: Callable[[], _T], what: str | None = None, timeout: float | None = None) -> _T:
        __tracebackhide__ = True
        timeout = self._timeout if timeout is None else timeout
        try:
            return self._retrying(timeout, tenacity.retry_if_exception_type(_NotYet), check)
        except _NotYet as last:
            headline = f"timed out after {timeout:g} s waiting for {what or source_of(check)}"
            raise WaitTimeoutError(f"{headline}\n{last}\n{self._last_seen()}") from None

    def until(self, is_so: Callable[[], bool], timeout: float | None = None) -> None:
        """For reaching a verdict, so a finding does not end it."""
        timeout = self._timeout if timeout is None else timeout
        try:
            self._retrying(timeout, tenacity.retry_if_exception_type(_NotYet), is_so, heeds_findings=False)
        except _NotYet as last:
            raise WaitTimeoutError(str(last)) from None

    def consistently(self, check: Callable[[], object], what: str | None, seconds: float) -> None:
        __tracebackhide__ = True
        try:
            self._retrying(seconds, tenacity.retry_if_result(lambda _: True), check)
        except tenacity.RetryError:
            return
        except _NotYet as last:
            headline = f"expected this to hold for {seconds:g} s: {what or source_of(check)}"
            raise AssertionError(f"{headline}\n{last}\n{self._last_seen()}") from None

    def _retrying(
        self, seconds: float, retry: tenacity.retry_base, check: Callable[[], _T], *, heeds_findings: bool = True
    ) -> _T:
        __tracebackhide__ = True
        self._catch_up()
        deadline, seen = self._clock() + seconds, 0

        def attempt() -> _T:
            __tracebackhide__ = True
            nonlocal seen
            seen = self._history.news_count
            if heeds_findings:
                self._raise_findings()
            return _passing(check)

        retrying = tenacity.Retrying(
            retry=retry,
            stop=lambda _: self._clock() >= deadline,
            wait=lambda _: max(0.0, min(_POLL, deadline - self._clock())),
            sleep=lambda longest: self._history.wait_for_news(seen, longest),
            reraise=True,
        )
        # A report shows the check's own frames, and none of tenacity's.
        try:
            return retrying(attempt)
        except HarnessError as error:
            raise error.with_traceback(None) from None
        except Exception as error:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code is not attempt.__code__:
                frames = frames.tb_next
            raise error.with_traceback(frames) from error.__cause__

    def _clock(self) -> float:
        return time.monotonic() - self._stalled.seconds


def _passing(check: Callable[[], _T]) -> _T:
    __tracebackhide__ = True
    try:
        result = check()
    except (AssertionError, NotFoundError) as error:
        raise _NotYet(f"The last check raised: {error}") from None
    if result or (result is None and _only_asserts(check)):
        return result
    raise _NotYet(f"The last check gave {result!r}.")


def _only_asserts(check: Callable[[], object]) -> bool:
    """Whether the function has no `return <value>`. From any other, None means that nothing was found."""
    if not (inspect.isfunction(check) or inspect.ismethod(check)) or check.__name__ == "<lambda>":
        return False
    steps = list(dis.get_instructions(check))
    return all(
        (step.opname == "RETURN_CONST" and step.argval is None)
        or (before.opname == "LOAD_CONST" and before.argval is None and not step.is_jump_target)
        for before, step in itertools.pairwise(steps)
        if step.opname in ("RETURN_VALUE", "RETURN_CONST")
    )


def source_of(check: Callable[..., object]) -> str:
    try:
        return " ".join(inspect.getsource(check).split())[:200]
    except (OSError, TypeError):
        return repr(check)
