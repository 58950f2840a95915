"""Failures whose pages are opened in a browser."""

import logging
import sys

import pytest

from harness import Watch, jobs

MARKUP = '</script><img src=x onerror="document.title=1"><!--'
ANNOUNCER = "import time; print('announcing default/train', flush=True); time.sleep(600)"

pytestmark = pytest.mark.fleet(kinds=["Job", "JobSet"])


class Reporter:
    def __init__(self, client):
        self.client = client

    def watches(self):
        return [Watch("JobSet")]

    def reconcile(self, key):
        logging.getLogger("reporter").warning("looking at %s", key)


class Vandal(Reporter):
    def watches(self):
        return [Watch("Job", client=self.client.peer("worker2"))]

    def reconcile(self, key):
        if (worker := self.client.peer("worker2")).find("Job", "theirs"):
            worker.delete("Job", "theirs")


def wait_briefly(job):
    job.wait_running(timeout=1)


@pytest.mark.fleet(
    reconcilers=[{"name": "announcer", "command": [sys.executable, "-c", ANNOUNCER], "clusters": ["manager"]}]
)
def test_a_job_finds_no_room(fleet):
    one, other = fleet.workers
    fleet.manager.start(Reporter)
    other.set_quota(cpu=0)
    other.create(jobs.jobset("train"))
    first = fleet.submit(jobs.jobset("train"))
    first.wait_running()
    with fleet.link(other).cut():
        fleet.manager.controller("announcer").restart()
        one.set_quota(cpu=0)
    second = fleet.submit(jobs.jobset("train-2"))
    fleet.eventually(lambda: "insufficient quota" in second.explain())
    fleet.eventually(lambda: fleet.manager.controller("announcer").log.count("announcing") == 2)
    wait_briefly(second)


def test_a_bystander_is_deleted(fleet):
    fleet.manager.start(Vandal)
    fleet.submit(jobs.job("ours")).wait_running()
    fleet.workers[1].create(jobs.job("theirs"))
    fleet.eventually(lambda: fleet.workers[1].find("Job", "theirs") is None)


@pytest.mark.parametrize("name", ["first", MARKUP], ids=["plain", "<img src=x>"])
def test_markup(fleet, name):
    fleet.manager.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note"}, "data": {"text": name}}
    )
    pytest.fail(f"it says {name}")  # <img src=x onerror="document.title=1">


def test_has_no_fleet():
    raise RuntimeError("nothing to draw")
