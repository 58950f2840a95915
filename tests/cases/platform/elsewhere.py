"""Run by tests/plugin/ci/test_remote.py, one on each worker. One fails on purpose."""

import pytest

from harness import jobs


@pytest.mark.fleet(workers=1)
def test_fails(fleet):
    assert fleet.submit(jobs.rayjob("train")).wait_running() is fleet.manager


def test_passes():
    pass
