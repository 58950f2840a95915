"""Every kind of job goes whole to exactly one cluster, and is counted exactly."""

from harness import is_true

from ..support import is_waiting, only_room_on, wait_until_refused_by
from .journeys import is_gated
from .subject import GPU


def test_lands_whole_on_the_one_worker_where_every_component_fits(subject, fleet):
    roomy_but_for_one_thing, exact = fleet.workers
    scarce = GPU if GPU in subject.total else "cpu"
    roomy_but_for_one_thing.set_quota(**subject.room(10) | {scarce: subject.room(short_of=scarce)[scarce]})
    exact.set_quota(**subject.room())

    job = subject.submit()

    assert job.wait_running() is exact
    subject.assert_admitted_whole(job, exact)
    subject.wait_reserved(exact, jobs=1)
    assert subject.hosts(job) == {exact.name}


def test_stays_pending_when_it_fits_only_in_the_sum_of_two_workers(subject, fleet):
    for worker in fleet.workers:
        worker.set_quota(**subject.room(short_of="cpu"))

    job = subject.submit()

    wait_until_refused_by(fleet, job, fleet.workers)
    assert not is_true(job.workload, "Admitted")
    if subject.kind.needs_pods:
        assert all(map(is_gated, fleet.eventually(job.pods)))
    else:
        assert subject.kind.is_suspended(job.on(fleet.manager))
    assert [worker.reserved() for worker in fleet.workers] == [{}, {}]
    assert subject.hosts(job) == set()


def test_two_jobs_cannot_both_take_the_last_room(subject, fleet):
    last = only_room_on(fleet, fleet.workers[0])
    last.set_quota(**subject.room(2, short_of="cpu"))

    # Either may win. `mkharness compare` masks these suffixes, so it sees the same ending both ways.
    both = [subject.submit("rival-00001"), subject.submit("rival-00002")]

    winner, *_ = fleet.eventually(lambda: [job for job in both if subject.hosts(job)], what="one job to be sent")
    [loser] = [job for job in both if job is not winner]
    wait_until_refused_by(fleet, loser, fleet.workers)
    subject.wait_reserved(last, jobs=1)
    assert subject.hosts(loser) == set()


def test_the_managers_quota_is_charged_exactly_holds_a_job_back_and_is_released(subject, fleet):
    fleet.manager.set_quota(**subject.room(2, short_of="cpu"))
    first = subject.submit("first")
    first.wait_running()
    subject.assert_admitted_whole(first, fleet.manager)
    subject.wait_reserved(fleet.manager, jobs=1)

    second = subject.submit("second")
    fleet.eventually(lambda: is_waiting(second.workload), what="the manager to hold the second job back")
    assert not any(second.workload_on(worker) for worker in fleet.workers)

    subject.end(first)
    fleet.eventually(lambda: is_true(second.workload, "QuotaReserved"), what="the first job's quota to pass on")
    subject.wait_reserved(fleet.manager, jobs=1)


def test_status_is_mirrored(subject, fleet):
    job = subject.submit()
    worker = job.wait_running()
    fleet.eventually(
        lambda: job.is_running_on(worker) and job.is_running_on(fleet.manager) == subject.kind.mirrors_status
    )
    if subject.kind.finishes:
        job.fail("out of memory")
        outcome = subject.kind.outcome(job.wait_finished())
        assert not outcome.succeeded
        assert outcome == subject.kind.outcome(subject.last_copy(job, worker))
        # Where pods run, a real operator may word the ending itself.
        assert "out of memory" in outcome.message or worker.list("Node")
        subject.wait_reserved(fleet.manager, jobs=0)


def test_moves_whole_after_an_eviction(subject, fleet):
    old, new = fleet.workers
    only_room_on(fleet, old)
    job = subject.submit()
    assert job.wait_running() is old

    job.patch_workload({"spec": {"active": False}})
    job.wait_withdrawn()
    old.set_quota(**subject.room(short_of="cpu"))
    new.set_quota(**subject.room())
    job.patch_workload({"spec": {"active": True}})

    assert job.wait_running() is new
    subject.assert_admitted_whole(job, new)
    subject.wait_reserved(old, jobs=0)
    assert job.on(old) is None
