"""Giving pytest each test's verdict, which no skip, xfail or rerun can erase."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

import pytest

from harness.errors import FleetError, HarnessError, InfrastructureError, UnavailableError
from harness.plugin.hooks import HAD_FLEET, PROBLEMS, RUN
from harness.verdict import Problem, Problems, Rank, decide

WAIVER_PROPERTY, REFUSAL_PROPERTY, DEPARTURE_PROPERTY = "fleet_waiver", "fleet_refusal", "fleet_departure"

_SHOWN = pytest.StashKey[list[Problem]]()
_OF_EARLIER_ATTEMPTS = pytest.StashKey[list[Problem]]()
_ENDINGS = (Exception, pytest.fail.Exception, pytest.skip.Exception)


class FleetFailure(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """A failure that is not the test's own, so that xfail does not excuse it."""


@contextmanager
def reported_plainly() -> Iterator[None]:
    """These messages are complete, and the harness's own frames would only bury them."""
    try:
        yield
    except UnavailableError as reason:
        raise pytest.skip.Exception(str(reason), _use_item_location=True) from None
    except HarnessError as error:
        raise FleetFailure(str(error), pytrace=False) from None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, object, object]:
    """What is found during a set-up that succeeds is kept for the call, where it is a failure of the test."""
    __tracebackhide__ = True
    if PROBLEMS in item.stash:
        item.stash.setdefault(_OF_EARLIER_ATTEMPTS, []).extend(item.stash[PROBLEMS].standing())
    item.stash[PROBLEMS], item.stash[_SHOWN] = Problems(), []
    try:
        return (yield)
    except _ENDINGS as error:
        _recall_earlier_attempts(item)
        _give_verdict(item, error)
        if isinstance(error, UnavailableError):
            raise pytest.skip.Exception(str(error), _use_item_location=True) from None
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    __tracebackhide__ = True
    try:
        result = yield
    except _ENDINGS as error:
        _conclude(item, error)
        if isinstance(error, UnavailableError):
            raise pytest.skip.Exception(str(error), _use_item_location=True) from None
        raise
    _conclude(item, None)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, object, object]:
    __tracebackhide__ = True
    try:
        result = yield
    except _ENDINGS as error:
        _give_verdict(item, error)
        raise
    finally:
        problems = item.stash.get(PROBLEMS, None) or Problems()
        item.user_properties += [(WAIVER_PROPERTY, f"{check}: {why}") for check, why in problems.waivers.items()]
        item.user_properties += [(REFUSAL_PROPERTY, each) for each in problems.refusals]
        item.user_properties += [(DEPARTURE_PROPERTY, each) for each in problems.told_departures()]
    _give_verdict(item, None)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """xfail excuses only the body's own error."""
    report = yield
    if call.excinfo and hasattr(report, "wasxfail") and not call.excinfo.errisinstance(pytest.xfail.Exception):
        is_ours = call.excinfo.errisinstance((FleetFailure, HarnessError))
        if is_ours or (call.when != "call" and HAD_FLEET in item.stash):
            report.outcome = "failed"
            del report.wasxfail
    return report


def _conclude(item: pytest.Item, error: BaseException | None) -> None:
    __tracebackhide__ = True
    if RUN in item.stash:
        is_skipped = isinstance(error, UnavailableError | pytest.skip.Exception)
        may_be_excused = isinstance(error, pytest.xfail.Exception) or bool(item.get_closest_marker("xfail"))
        with reported_plainly():
            item.stash[RUN].judge(
                "been skipped" if is_skipped else "failed" if error else "passed",
                settle=error is None or (may_be_excused and not is_skipped),
            )
    _recall_earlier_attempts(item)
    _give_verdict(item, error)


def _recall_earlier_attempts(item: pytest.Item) -> None:
    for each in item.stash.get(_OF_EARLIER_ATTEMPTS, []):
        text = f"{each.text}\n(That was found in an earlier attempt at this test, and a rerun does not erase it.)"
        item.stash[PROBLEMS].report(each.rank, text, key=each.identity)


def _give_verdict(item: pytest.Item, error: BaseException | None) -> None:
    """Raise what has been found and not yet shown."""
    __tracebackhide__ = True
    if PROBLEMS not in item.stash:
        return
    problems, shown = item.stash[PROBLEMS], item.stash[_SHOWN]
    if isinstance(error, InfrastructureError):
        problems.report(Rank.INFRASTRUCTURE, str(error))
    if RUN in item.stash:
        item.stash[RUN].look_at_planes()
    # After a control plane's death, all that follows is its effect.
    if any(each.rank is Rank.INFRASTRUCTURE for each in shown):
        return
    if due := [each for each in problems.standing() if each not in shown]:
        shown += due
        with reported_plainly():
            raise decide(due, _describe(item, error), problems.refusals) or AssertionError


def _describe(item: pytest.Item, error: BaseException | None) -> str:
    """The test's own error, as pytest would have shown it."""
    cause = error.__context__ if isinstance(error, FleetFailure) else error
    if error is None or isinstance(cause, FleetError | UnavailableError | pytest.skip.Exception):
        return ""
    return str(item.repr_failure(pytest.ExceptionInfo.from_exception(error)))
