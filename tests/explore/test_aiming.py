"""What a hunt and a replay make of a recorded run."""

from dataclasses import replace

from harness.bundles.timeline import describe_fault
from harness.bundles.traffic_points import pattern_for
from harness.explore.replay.matcher import script_of
from harness.explore.sampler import ACTIONS, FaultSampler
from tests.records import bundle_of, request


def whole(sampler):
    sampled = []
    while len(sampled) < len(sampler):
        sampled += sampler.sample()
    return sampled


def test_only_the_generated_parts_of_a_name_are_left_open():
    names = ["rayjob-train-7cbf0", "train-raycluster-x5kq2", "user-queue"]

    assert list(map(pattern_for, names)) == ["rayjob-train-*", "train-raycluster-*", "user-queue"]


def test_a_seed_deals_each_perturbation_once_and_always_in_the_same_order(tmp_path):
    clean = bundle_of(tmp_path, [request(time, "update", revision=time) for time in range(1, 9)])

    sampled = whole(FaultSampler(clean, seed=1))

    assert len(set(sampled)) == len(sampled) == 8 * 6
    assert sampled == whole(FaultSampler(clean, seed=1)) != whole(FaultSampler(clean, seed=2))


def test_a_kind_of_fault_can_be_left_out(tmp_path):
    clean = bundle_of(tmp_path, [request(1, "update", revision=1)])

    every, fewer = (
        {each.action for each in whole(FaultSampler(clean, seed=1, without=left))} for left in ([], ["crash"])
    )

    assert every - fewer == {"crash"}
    assert every <= set(ACTIONS)


def test_what_follows_a_commit_is_not_aimed_at_a_dry_run(tmp_path):
    clean = bundle_of(tmp_path, [replace(request(1, "delete"), dry_run=True)])

    assert {each.action for each in whole(FaultSampler(clean, seed=1))} == {"hold", "hold-response", "answer"}


def test_the_test_is_made_slow_but_gets_no_errors(tmp_path):
    clean = bundle_of(tmp_path, [request(1, "create", client="test"), request(2, "get", client="test")])

    assert {each.action for each in whole(FaultSampler(clean, seed=1))} == {"hold", "hold-response"}


def test_what_happened_on_the_chosen_worker_is_aimed_at_on_every_worker(tmp_path):
    clean = bundle_of(tmp_path, [request(1, "create", client="shop@worker2", cluster="worker2")])

    (hold,) = [each for each in whole(FaultSampler(clean, seed=1)) if each.action == "hold"]

    assert hold.selects(request(1, "create", client="shop@worker1", cluster="worker1"))
    assert not hold.selects(request(1, "create", client="shop@manager", cluster="worker1"))
    assert describe_fault(hold).startswith("the 1st create of configmaps order on worker1|worker2 by ")


def test_requests_are_replayed_as_they_were_served_and_not_as_they_were_sent(tmp_path):
    winner = request(1.2, "update", client="winner@manager", revision=6)
    loser = request(1.1, "update", client="loser@manager", code=409)
    stale_read = request(1.3, "get", client="reader@manager", revision=5)

    script = script_of(bundle_of(tmp_path, [winner, stale_read, loser]))

    assert [step.point.client for step in script] == ["reader@manager", "winner@manager", "loser@manager"]
