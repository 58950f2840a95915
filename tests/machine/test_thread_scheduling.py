"""A fleet's threads and programs are scheduled as a batch, and the rest of the run is left as it was."""

import os

import pytest

from harness.machine.thread_scheduling import batch_scheduling

pytestmark = pytest.mark.skipif(not hasattr(os, "SCHED_BATCH"), reason="only Linux has the policy")


def test_the_policy_ends_with_the_block():
    before = os.sched_getscheduler(0)

    with batch_scheduling():
        assert os.sched_getscheduler(0) == (os.SCHED_BATCH if before == os.SCHED_OTHER else before)

    assert os.sched_getscheduler(0) == before
