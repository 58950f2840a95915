"""Matching a replay's traffic to the recorded steps, when a controller reads or conflicts more or less often."""

import asyncio
from dataclasses import replace

import pytest

from harness.bundles.traffic_points import point_of
from harness.explore.replay.matcher import Arrival, OrderMatcher, script_of
from harness.links.records import Delivery
from tests.records import bundle_of, change, request

READ, WRITE = request(1, "get", revision=1), request(2, "update", revision=2)
CONFLICT = request(1.5, "update", code=409)


@pytest.fixture
def arrive():
    loop = asyncio.new_event_loop()

    def admit(matcher, traffic):
        matcher.admit(arrival := Arrival(point_of(traffic), traffic, loop.create_future()))
        return arrival

    yield admit
    loop.close()


def turns_for(folder, *requests):
    return OrderMatcher(script_of(bundle_of(folder, [*requests, change(2.1, revision=2)])))


def test_only_a_write_that_changed_something_is_firm(tmp_path):
    matcher = turns_for(tmp_path, READ, CONFLICT, WRITE, replace(WRITE, time=3))

    assert [step.firm for step in matcher.script] == [False, False, True, False]


def test_a_write_that_meets_a_new_conflict_has_its_turn_again(tmp_path, arrive):
    matcher = turns_for(tmp_path, WRITE)
    arrive(matcher, WRITE)
    matcher.next = 1
    matcher.take(0)

    matcher.answered(0, CONFLICT)
    retry = arrive(matcher, WRITE)

    assert (matcher.next, matcher.waiting) == (0, {0: retry})


def test_a_write_that_misses_its_conflict_stands_for_the_retry_too(tmp_path, arrive):
    matcher = turns_for(tmp_path, CONFLICT, WRITE)
    arrive(matcher, WRITE)
    matcher.next = 1
    matcher.take(0)
    assert not matcher.is_passed_over()

    matcher.answered(0, WRITE)

    assert matcher.is_passed_over()


def test_an_extra_read_lets_a_late_write_through_and_leaves_the_recorded_read_its_turn(tmp_path, arrive):
    matcher = turns_for(tmp_path, WRITE, request(3, "get", revision=2))
    extra = arrive(matcher, READ)
    assert not extra.turn.done()

    matcher.hurry(READ.client)
    matcher.hurried = None
    recorded = arrive(matcher, READ)

    assert extra.turn.done()
    assert matcher.waiting == {1: recorded}


@pytest.mark.parametrize(("later", "crossed"), [(0.001, True), (0.05, False)])
def test_an_event_waits_for_a_request_that_came_too_soon_after_it_to_be_its_effect(tmp_path, arrive, later, crossed):
    about = {"group": "", "resource": "configmaps", "namespace": "default", "name": "order", "revision": 2}
    event = Delivery(time=3, client=READ.client, cluster="manager", type="MODIFIED", **about)
    matcher = turns_for(tmp_path, event, replace(READ, time=3 + later))

    assert matcher.awaits_crossing_request() is crossed
    arrive(matcher, READ)
    assert not matcher.awaits_crossing_request()
