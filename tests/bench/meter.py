"""A pytest plugin that repeats tests, and writes a line of figures after each one."""

import json
import os
import threading
from contextlib import suppress

import psutil
import pytest

from harness.plugin.fixtures import host_of

GAUGE_EVERY = 10


def megabytes(process):
    """Proportional set size of the process and its children, so that the pages of one binary count once."""
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total / 1e6


def pytest_addoption(parser):
    parser.addoption("--meter", help="the file to append to")
    parser.addoption("--meter-rounds", type=int, default=1)
    parser.addoption("--meter-gauges", action="store_true", help="also memory, threads, descriptors and etcd's size")


def pytest_configure(config):
    config.pluginmanager.register(Meter(config))


def pytest_generate_tests(metafunc):
    if (rounds := metafunc.config.getoption("meter_rounds")) > 1:
        metafunc.fixturenames.append("_round")
        metafunc.parametrize("_round", range(rounds), indirect=True)


@pytest.fixture
def _round():
    pass


class Meter:
    def __init__(self, config):
        self.config, self.line, self.count = config, {}, 0

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        if report.when == "setup":
            self.line = {"test": item.nodeid, "process": os.getpid(), "outcome": "passed"}
        self.line[report.when] = report.duration
        if not report.passed:
            self.line["outcome"] = report.outcome
        if report.when == "teardown":
            self.count += 1
            if self.config.getoption("meter_gauges") and self.count % GAUGE_EVERY == 0:
                self.line["gauges"] = self.gauges()
            with open(self.config.getoption("meter"), "a") as file:
                print(json.dumps(self.line | dict(item.user_properties)), file=file)
        return report

    def gauges(self):
        planes = host_of(self.config).pool._idle
        sizes = [(plane.folder / "etcd/member/snap/db").stat().st_size / 1e6 for plane in planes]
        return {
            "planes": len(planes),
            "memory_mb": megabytes(psutil.Process()),
            "threads": threading.active_count(),
            "descriptors": psutil.Process().num_fds(),
            "etcd_mb": max(sizes, default=0),
        }
