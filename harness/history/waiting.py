"""Waiting on state. A wait is woken by each change on any cluster."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

import tenacity

from harness.errors import HarnessError, WaitTimeoutError, WrongTypeError
from harness.history.activity import Activity
from harness.history.changes import summary
from harness.history.checks.check import Check, NotYet
from harness.history.checks.sources import Sources
from harness.history.history import History
from harness.kube.conditions import condition, is_true
from harness.kube.kueue import WORKLOAD
from harness.kube.objects import Obj, dig, key_of
from harness.kube.resources import NODE, POD
from harness.links.injector import Stopwatch

_T = TypeVar("_T")

# For checks on things that the history does not hear of, such as a controller's memory.
_POLL = 0.1
# For how long a fleet that never falls quiet, as with a controller that keeps retrying, is followed.
_LONGEST_CHATTER = 5.0
_MOST_PER_CLUSTER = 12
_MOST_EXPLAINED = 2
_OF_AN_INSTALL = ("WebhookConfiguration", "CustomResourceDefinition", "Role", "RoleBinding")
_ROUTINE_KINDS = ("Event", "Lease", "Secret", "ResourceFlavor", "MultiKueueConfig")


class Explained(Protocol):
    name: str

    def explain(self) -> str: ...


@dataclass(eq=False, repr=False)
class Waiter:
    history: History
    activity: Activity
    stalled: Stopwatch
    sources: Sources
    timeout: float
    raise_findings: Callable[[], None]
    last_seen: Callable[[], str]
    jobs: list[Explained] = field(default_factory=list)
    """Those that have been submitted."""
    on_wait: Callable[[], None] = lambda: None

    def eventually(
        self,
        check: Callable[[], _T],
        what: str | None = None,
        timeout: float | None = None,
        about: Explained | None = None,
    ) -> _T:
        __tracebackhide__ = True
        checked = Check(check, self.sources)
        return self.passing(checked.passing, what or checked, timeout, about)

    def passing(
        self, attempt: Callable[[], _T], what: object, timeout: float | None, about: Explained | None = None
    ) -> _T:
        """The first result of `attempt` that comes in place of `NotYet`."""
        __tracebackhide__ = True
        timeout = self.timeout if timeout is None else _seconds(timeout, "timeout", or_zero=True)
        try:
            return self._retrying(
                attempt, tenacity.retry_if_exception_type(NotYet), lambda passed: passed >= timeout, timeout
            )
        except NotYet as last:
            headline = f"timed out after {timeout:g} s waiting for {what}"
            raise WaitTimeoutError(self._account(headline, last, about)) from None

    def consistently(self, check: Callable[[], object], what: str | None, seconds: float, *, outlasts: bool) -> None:
        """If it `outlasts` the controllers, it goes on until they have been idle for `seconds` too."""
        __tracebackhide__ = True
        checked, seconds = Check(check, self.sources), _seconds(seconds, "seconds", or_zero=False)

        def is_over(passed: float) -> bool:
            return passed >= seconds and (not outlasts or self._has_settled(passed, seconds))

        try:
            self._retrying(checked.passing, tenacity.retry_if_result(lambda _: True), is_over, seconds)
        except tenacity.RetryError:
            return
        except NotYet as last:
            headline = f"expected this to hold for {seconds:g} s: {what or checked}"
            raise AssertionError(self._account(headline, last, None)) from None

    def idle(self, seconds: float) -> None:
        """Return when a `consistently` that outlasts the controllers would."""
        __tracebackhide__ = True
        seconds = _seconds(seconds, "seconds", or_zero=False)

        def is_over(passed: float) -> bool:
            return passed >= seconds and self._has_settled(passed, seconds)

        with suppress(tenacity.RetryError):
            self._retrying(lambda: None, tenacity.retry_if_result(lambda _: True), is_over, seconds)

    def until(self, is_so: Callable[[], bool], timeout: float | None = None) -> None:
        """For reaching a verdict, so a finding does not end it."""
        timeout = self.timeout if timeout is None else _seconds(timeout, "timeout", or_zero=True)
        try:
            retry = tenacity.retry_if_result(lambda result: not result)
            self._retrying(is_so, retry, lambda passed: passed >= timeout, timeout, heeds_findings=False)
        except tenacity.RetryError:
            raise WaitTimeoutError(f"timed out after {timeout:g} s") from None

    def let_finish(self, quiet: float, longest: float) -> None:
        """Give the controllers time to act on the last changes, so that what they do wrong then is found."""
        with suppress(WaitTimeoutError):
            self.until(lambda: self.activity.has_been_quiet(quiet) and not self.activity.is_at_work(within=0), longest)

    def _account(self, headline: str, last: NotYet, about: Explained | None) -> str:
        """A wait that is no job's own is taken to be about the jobs that it names, or else about the newest."""
        named = [each for each in self.jobs if re.search(rf"(?<![\w-]){re.escape(each.name)}(?![\w-])", headline)]
        jobs = [about] if about else (named or self.jobs)[-_MOST_EXPLAINED:]
        return "\n".join([headline, str(last), *(each.explain() for each in jobs), self.last_seen()])

    def _has_settled(self, passed: float, quiet: float) -> bool:
        """Past the time for chatter, only a reconcile that has been silent all along is still waited for."""
        left, is_quiet = _LONGEST_CHATTER - passed, self.activity.has_been_quiet(quiet)
        if left > 0:
            return is_quiet and not self.activity.is_at_work(within=left)
        return not is_quiet or passed >= self.timeout or not self.activity.is_at_work(within=0)

    def _retrying(
        self,
        look: Callable[[], _T],
        retry: tenacity.retry_base,
        is_over: Callable[[float], bool],
        seconds: float,
        *,
        heeds_findings: bool = True,
    ) -> _T:
        """`is_over` is given the time that has passed, and is first expected to say so after `seconds`."""
        __tracebackhide__ = True
        self.on_wait()
        self.history.catch_up()
        began, seen, is_last = self._clock(), 0, False

        def attempt() -> _T:
            __tracebackhide__ = True
            nonlocal seen, is_last
            # Asked before the look, so that the last look sees all that happened in the time.
            seen, is_last = self.history.news_count, is_over(self._clock() - began)
            if heeds_findings:
                self.raise_findings()
            return look()

        def pause(_: object) -> float:
            left = began + seconds - self._clock()
            return min(_POLL, left) if left > 0 else 0.0 if is_over(seconds - left) else _POLL / 4

        retrying = tenacity.Retrying(
            retry=retry,
            stop=lambda _: is_last,
            wait=pause,
            sleep=lambda longest: self.history.wait_for_news(seen, longest),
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
        return time.monotonic() - self.stalled.seconds


def last_seen(history: History, retrying: Sequence[str], refused: Sequence[str], evidence: Path) -> str:
    """What a failed wait shows of each cluster. `retrying` are the errors on which controllers are backing off."""
    objects = history.objects()
    lines = ["Last seen:"]
    for cluster in history.vocabulary.cluster_names:
        telling = [obj for slot, obj in objects.items() if slot.cluster == cluster and _is_telling(obj)]
        lines.append(f"  {cluster}:" + ("" if telling else " no jobs"))
        lines += [f"    {key_of(obj)}  {summary(obj)}{_why_waiting(obj)}" for obj in telling[-_MOST_PER_CLUSTER:]]
        if len(telling) > _MOST_PER_CLUSTER:
            lines.append(f"    ... and {len(telling) - _MOST_PER_CLUSTER} older objects")
    if retrying:
        lines += ["Being retried:", *(f"  {line}" for line in retrying[:_MOST_PER_CLUSTER])]
    if refused:
        lines += ["Refused by RBAC:", *(f"  {line}" for line in refused[:_MOST_PER_CLUSTER])]
    lines.append(f"Evidence: {evidence}")
    return "\n".join(lines)


def _is_telling(obj: Obj) -> bool:
    routine = obj["kind"] in _ROUTINE_KINDS or obj["kind"].endswith(_OF_AN_INSTALL)
    return not routine and not is_true(obj, "Ready" if obj["kind"] == NODE.kind else "Active")


def _why_waiting(obj: Obj) -> str:
    blocking = condition(obj, {WORKLOAD.kind: "QuotaReserved", POD.kind: "PodScheduled"}.get(obj["kind"], "Active"))
    return f" ({dig(blocking, 'message')})" if dig(blocking, "status") == "False" else ""


def _seconds(value: float, name: str, *, or_zero: bool) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not (value > 0 or (or_zero and value == 0)):
        raise WrongTypeError(name, f"{value!r} is no length of time to look for; give a number of seconds above 0")
    return value
