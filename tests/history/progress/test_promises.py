"""Each promise is broken by a reference that has been made faulty, and kept by the real one in the same scenario."""

import time

import pytest

from harness import InputError, is_true, jobs
from harness.systems.reference import job_controller, queues, scheduler
from harness.systems.reference.dispatch_step import Dispatch
from harness.systems.reference.remotes import Remotes

pytestmark = pytest.mark.fleet(gc_interval=1)


def nothing(*_, **__):
    pass


def submitted(fleet):
    fleet.workers[1].set_quota(cpu=0)
    return fleet.submit(jobs.job("train"))


def running(fleet):
    (job := submitted(fleet)).wait_running()
    return job


def ended(fleet):
    running(fleet).succeed()


def deactivated(fleet):
    running(fleet).patch_workload({"spec": {"active": False}})


def lost_its_copy(fleet):
    running(fleet)
    fleet.workers[0].delete("Job", "train")


def cut_briefly(fleet):
    running(fleet)
    with fleet.link(fleet.workers[0]).cut():
        fleet.manager.wait("MultiKueueCluster", "worker1", lambda cluster: not is_true(cluster, "Active"))
        fleet.workers[1].set_quota(cpu=1)
        fleet.wait_idle()


def gives_up_at_once(monkeypatch):
    monkeypatch.setattr("harness.systems.reference.workers.Workers.lost_for", lambda *_: 10**6)


def without(owner, name):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, nothing)


def mirrors_no_result(monkeypatch):
    mirror = Dispatch._mirror
    monkeypatch.setattr(Dispatch, "_mirror", lambda it, job: None if job and it.kind.outcome(job) else mirror(it, job))


CASES = {
    "no Workload": (submitted, without(job_controller.JobController, "_queue"), "job_runs", "has no Workload"),
    "no quota": (submitted, without(scheduler.Scheduler, "_schedule"), "job_runs", "gets no quota there"),
    "no offer": (submitted, without(Remotes, "create_workloads"), "job_runs", "is never offered to worker1"),
    "no choice": (submitted, without(Dispatch, "_try_to_choose"), "job_runs", "admitted by worker1, but never by"),
    "no copy": (submitted, without(Remotes, "create_job"), "job_runs", "stays admitted on worker1, which has no copy"),
    "no retry": (lost_its_copy, without(Dispatch, "_retry"), "job_runs", "which has no copy and no Workload"),
    "no stop": (deactivated, without(Dispatch, "_wind_down"), "job_runs", "in an eviction that never ends"),
    "no mirror": (submitted, without(Dispatch, "_mirror"), "manager_follows_worker", "the manager does not show it"),
    "no result": (ended, mirrors_no_result, "nothing_destroyed_without_cause", "lost its result on worker1"),
    "impatience": (cut_briefly, gives_up_at_once, "nothing_destroyed_without_cause", "was stopped with no cause"),
    "no count": (
        submitted,
        lambda monkeypatch: monkeypatch.setattr(queues, "usage_of", lambda _: {}),
        "queues_recover",
        "shows other quota in use",
    ),
}


@pytest.mark.parametrize(("scenario", "fault", "promise", "text"), CASES.values(), ids=CASES)
def test_a_faulty_system_breaks_it(fleets, monkeypatch, scenario, fault, promise, text):
    fault(monkeypatch)
    with fleets(gc_interval=1) as fleet:
        scenario(fleet)

        with pytest.raises(AssertionError, match=f"promise {promise} is broken: .*{text}"):
            fleet.assert_progress()


@pytest.mark.parametrize("scenario", dict.fromkeys(each[0] for each in CASES.values()))
def test_the_reference_keeps_it(fleet, scenario):
    scenario(fleet)

    fleet.assert_progress()

    job = fleet.manager.get("Job", "train")
    assert job["status"].get("active", 0) == (scenario not in (ended, deactivated))


def test_a_job_with_no_room_may_wait(fleet):
    fleet.workers[0].set_quota(cpu=0)
    job = submitted(fleet)

    fleet.assert_progress()

    assert not is_true(job.workload, "Admitted")


@pytest.mark.fleet(worker_lost_timeout=1)
def test_a_long_outage_is_a_cause(fleet):
    job = running(fleet)
    with fleet.link(fleet.workers[0]).cut():
        fleet.workers[1].set_quota(cpu=1)
        fleet.eventually(lambda: job.is_running_on(fleet.workers[1]))

    fleet.assert_progress()

    assert job.on(fleet.workers[0]) is None


def test_it_waits_for_what_is_only_late(fleet, monkeypatch):
    began = []

    def late(dispatch, step=Dispatch.step):
        began.append(time.monotonic())
        return 0.1 if began[-1] - began[0] < 1.5 else step(dispatch)

    monkeypatch.setattr(Dispatch, "step", late)
    job = submitted(fleet)

    fleet.assert_progress()

    assert job.is_running_on(fleet.manager)


def test_nothing_is_promised_while_something_is_in_the_way(fleet):
    running(fleet)

    with fleet.link("worker1").cut(), pytest.raises(InputError, match="under the fault `cut"):
        fleet.assert_progress()
    with fleet.stall("startup"), pytest.raises(InputError, match=r"under fleet.stall\('startup'\)"):
        fleet.assert_progress()
    fleet.workers[1].controller().kill()
    with pytest.raises(InputError, match="under kueue@worker2, which is killed"):
        fleet.assert_progress()
