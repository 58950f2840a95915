"""`job.explain()`, and the waits that include it."""

import sys

import pytest

from harness import WaitTimeoutError, jobs
from tests.objects import thing


def test_each_cluster_says_why_it_does_not_run_the_job(fleet):
    full, unready = fleet.workers
    full.set_quota(cpu=0)
    unready.delete("LocalQueue", "user-queue")
    unready.wait_gone("LocalQueue", "user-queue")
    job = fleet.submit(jobs.rayjob("train"))

    def explained():
        manager, rest = job.explain().split(f"\n  {full.name}: ")
        first, second = rest.split(f"\n  {unready.name}: ")
        assert "it has quota, is offered to worker1, worker2" in manager
        assert "insufficient quota for cpu" in first
        assert "there is no LocalQueue user-queue" in second

    fleet.eventually(explained)


def test_every_timeout_on_a_job_explains_that_job(fleet):
    lost = fleet.submit(jobs.job("lost"), queue="absent")
    for name in ("second", "third"):
        fleet.submit(jobs.job(name))
    waits = [
        *(getattr(lost, f"wait_{state}") for state in ("running", "dispatched", "finished")),
        lambda timeout: fleet.workers[0].wait("Job", "lost", timeout=timeout),
        lambda timeout: fleet.eventually(lambda: lost.on("worker1"), what="lost to arrive", timeout=timeout),
    ]

    for wait in waits:
        with pytest.raises(
            WaitTimeoutError, match=r"(?s)Why Job default/lost .*there is no LocalQueue absent"
        ) as timeout:
            wait(timeout=0)
        assert "Why Job default/third" not in str(timeout.value)


LOGS = """
import signal
print('{"msg": "Reconcile", "job": "train", "error": "no licence"}')
print("error in train-2")
print("ready", flush=True)
signal.pause()
"""


@pytest.mark.fleet(
    workers=1,
    reconcilers=[
        {"name": "gate", "clusters": "workers", "command": [sys.executable, "-c", LOGS], "ready": {"log": "ready"}}
    ],
)
def test_events_logs_and_failed_requests_are_given(fleet):
    with fleet.inject("answer", client="kueue@manager", cluster="worker1", verb="create", resource="Job") as refusing:
        job = fleet.submit(jobs.job("train"))
        about = {"kind": "Job", "name": "train", "namespace": "default"}
        fleet.workers[0].create(thing("Event", "note", involvedObject=about, reason="Odd", message="it is odd"))
        refusing.wait_hit()

        fleet.eventually(lambda: "kueue@manager create jobs train on worker1 -> 500" in job.explain())
        text = job.explain().partition("\n  worker1: ")[2]

    assert "Event Odd: it is odd" in text
    assert "gate logged: Reconcile: no licence" in text
    assert "train-2" not in text
