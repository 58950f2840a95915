"""Ending an xdist worker whose controller has been killed. xdist takes up to 15 s, and the clusters would run on."""

import os
import threading
from typing import Any

import pytest

_PARENT = "fleet_parent"
_INTERVAL = 0.5


class Orphans:
    def __init__(self, config: pytest.Config) -> None:
        self._parent: int | None = getattr(config, "workerinput", {}).get(_PARENT)
        self._ended = threading.Event()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        spec = node.gateway.spec
        # With a `python` of its own, the worker may be the child of a wrapper.
        if spec.popen and not spec.via and not spec.python:
            node.workerinput[_PARENT] = os.getpid()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        is_child = self._parent == os.getppid()
        if is_child and any("fleet" in getattr(item, "fixturenames", ()) for item in session.items):
            threading.Thread(target=self._watch, name="mkharness watches the controller", daemon=True).start()

    def pytest_unconfigure(self) -> None:
        self._ended.set()

    def _watch(self) -> None:
        while not self._ended.wait(_INTERVAL):
            if os.getppid() != self._parent:
                os._exit(1)  # The reaper does the rest.
