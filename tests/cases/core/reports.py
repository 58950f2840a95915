"""Run by tests/plugin/test_plugin.py. Some fail on purpose."""

import pytest

from harness import jobs
from tests.objects import Copier, config_map


class Faulty(Copier):
    def reconcile(self, key):
        if key.name == "a":
            raise RuntimeError("planted")


def test_passes(fleet):
    assert fleet.submit(jobs.rayjob("train")).wait_running()


@pytest.mark.fleet(topology="bare", reconcilers=[{"factory": Faulty, "clusters": "manager"}])
def test_reconciler_raises_unnoticed(fleet):
    fleet.manager.create(config_map("a"))
    while not fleet.history.notes(topic="failure"):
        fleet.history.wait_for_news(fleet.history.news_count, 0.05)


@pytest.mark.fleet(topology="bare")
def test_fault_never_fires(fleet):
    fleet.inject("answer", resource="secrets")


@pytest.mark.fleet(kinds=["Job"])
def test_kind_left_out(fleet):
    fleet.submit(jobs.rayjob("train"))


def test_kind_that_the_system_lacks(fleet):
    fleet.submit(jobs.pod("solo"))
