"""A pytest plugin that runs one test at a time on request, with the reference as it is on disk just then."""

import importlib
import sys
import time
from multiprocessing.connection import Listener
from pathlib import Path

import coverage
import pytest
from _pytest.runner import runtestprotocol

import harness.systems.reference
from harness.errors import InfrastructureError
from harness.plugin.hooks import PROBLEMS
from harness.plugin.options import settings_of
from harness.plugin.trials import _afresh
from harness.verdict import Rank
from tests.mutants.population import REFERENCE
from tests.mutants.protocol import SOCKET, Outcome, Result


def pytest_configure(config):
    if not Path(harness.__file__).is_relative_to(config.rootpath):
        raise pytest.UsageError(f"the harness was imported from {harness.__file__}, and not from the copy")
    config.pluginmanager.register(Server())


class Server:
    def __init__(self):
        self._coverage = None
        self._causes = set()
        self._import_error = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        if session.testsfailed or not session.items:
            raise session.Interrupted("the tests could not be collected, or none was selected")
        items = {item.nodeid: item for item in session.items}
        with Listener(SOCKET, "AF_UNIX") as listener, listener.accept() as pipe:
            pipe.send(list(items))
            while True:
                test, *how = pipe.recv()
                pipe.send(self._run(items[test], *how))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        try:
            return (yield)
        except pytest.skip.Exception:
            raise
        except BaseException:
            if fixturedef.argname == "fleet":
                self._causes.add(Outcome.NO_FLEET)
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        if PROBLEMS in item.stash and any(each.rank is Rank.INFRASTRUCTURE for each in item.stash[PROBLEMS].standing()):
            self._causes.add(Outcome.INFRASTRUCTURE)
        error = call.excinfo and call.excinfo.value
        while error:
            if isinstance(error, InfrastructureError):
                self._causes.add(Outcome.INFRASTRUCTURE)
            error = error.__cause__ or error.__context__
        return (yield)

    def _run(self, item, timeout, changed, measured):
        if changed:
            self._import_error = _load_reference()
        if self._import_error:
            return Result(Outcome.NO_FLEET, self._import_error)
        self._measure(measured, context=item.nodeid)
        vars(settings_of(item.config))["timeout"] = timeout  # Every fleet has these very settings.
        self._causes.clear()
        started = time.monotonic()
        # With the session as the next item, the planes stay up.
        reports = runtestprotocol(_afresh(item), log=False, nextitem=item.session)
        seconds = time.monotonic() - started
        if failed := [each for each in reports if each.failed]:
            causes = [each for each in (Outcome.INFRASTRUCTURE, Outcome.NO_FLEET) if each in self._causes]
            return Result([*causes, Outcome.FAILED][0], failed[0].longreprtext, seconds)
        return Result(Outcome.PASSED, "", seconds, self._arcs(item.nodeid) if measured else frozenset())

    def _measure(self, measured, context):
        """One measurement for all tests, since it sees only threads that start after it, and some outlive a test."""
        if measured:
            if not self._coverage:
                self._coverage = coverage.Coverage(None, branch=True, include=f"{REFERENCE}/*", config_file=False)
                self._coverage.start()
            self._coverage.switch_context(context)
        elif self._coverage:
            self._coverage.stop()
            self._coverage = None

    def _arcs(self, context):
        data = self._coverage.get_data()
        data.set_query_context(context)
        return frozenset((Path(file).name, *arc) for file in data.measured_files() for arc in data.arcs(file) or ())


def _load_reference():
    """Why it cannot be imported, if so. The package keeps its namespace, so its factory uses the new classes."""
    for name in [name for name in sys.modules if name.startswith("harness.systems.reference.")]:
        del sys.modules[name]
    try:
        importlib.reload(harness.systems.reference)
    except Exception as error:
        return repr(error)
    return None
