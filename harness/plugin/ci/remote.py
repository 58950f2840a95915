"""xdist workers on other machines: starting the suites there, and bringing their bundles back."""

import dataclasses
import io
import shlex
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from harness.paths import evidence_folders
from harness.plugin.bundles import BUNDLE_PROPERTY
from harness.plugin.notices import notify
from harness.plugin.options import settings_of

_IS_REMOTE = "fleet_is_remote"
_ARCHIVE = "fleet_bundle_archive"
_XDIST_FOLDER = "pyexecnetcache"


def register(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Controller(config))
    elif config.workerinput.get(_IS_REMOTE):
        config.pluginmanager.register(RemoteWorker(config))


def _is_remote(spec: Any) -> bool:
    return bool(not spec.popen or spec.via or spec.chdir)


class RemoteWorker:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """The bundle is complete by the last report, and xdist sends whatever that holds."""
        if report.when == "teardown" and (folder := dict(report.user_properties).get(BUNDLE_PROPERTY)):
            try:
                setattr(report, _ARCHIVE, _pack(Path(str(folder))))
            except OSError as error:
                notify(self._config, f"the bundle {folder} was not sent: {error}", report.nodeid)


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._arrivals: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[Any]) -> None:
        """The suites are installed on each worker, but xdist refuses any argument that is a path it has not copied."""
        copies = config.getoption("rsyncdir", None) or config.getini("rsyncdirs")
        if copies or not settings_of(config).suites or all(spec.popen and not spec.chdir for spec in specs):
            return
        invocation = config.invocation_params
        for spec in specs:
            spec.env["PYTEST_ADDOPTS"] = shlex.join(map(str, invocation.args))
            if spec.chdir == _XDIST_FOLDER:
                spec.chdir = str(invocation.dir)
        config.invocation_params = dataclasses.replace(invocation, args=())
        session: Any = config.pluginmanager.getplugin("dsession")
        session.nodemanager.roots = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_IS_REMOTE] = _is_remote(node.gateway.spec)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Ahead of the JUnit writer, which takes a test's properties from its last report."""
        if not (archive := vars(report).pop(_ARCHIVE, None)):
            return
        try:
            folder = _unpack(archive, evidence_folders(settings_of(self._config).artifacts, report.nodeid))
        except OSError as error:
            self._arrivals.append(f"{report.nodeid}: not stored: {error}; check --fleet-artifacts")
            return
        report.user_properties = [
            (name, str(folder) if name == BUNDLE_PROPERTY else value) for name, value in report.user_properties
        ]
        self._arrivals.append(f"{report.nodeid}: {folder}")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._arrivals:
            terminalreporter.section("bundles from remote workers")
            terminalreporter.line("\n".join(self._arrivals))


def _pack(folder: Path) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def _unpack(packed: bytes, folders: list[Path]) -> Path:
    """Into the free one of the test's folders, unless the worker shares this disk and has written it here already."""
    *taken, free = folders
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        files = [each for each in archive.namelist() if not each.endswith("/")]
        for folder in taken[-1:]:
            if all((folder / name).is_file() and (folder / name).read_bytes() == archive.read(name) for name in files):
                return folder
        archive.extractall(free)
    return free
