"""Holding traffic until its turn in a recorded order."""

import asyncio
from dataclasses import replace

import pytest

from harness.explore.replay.enforcer import OrderEnforcer
from harness.explore.replay.matcher import script_of
from tests.objects import run_of
from tests.records import bundle_of, change, request


@pytest.mark.fleet(topology="bare")
def test_a_client_hears_of_its_conflict_only_when_its_retry_is_due(fleet, tmp_path):
    conflict, retry = request(1, "update", code=409), request(1.002, "update", revision=2)
    between = replace(request(1.001, "get", revision=1), client="other@manager")
    script = script_of(bundle_of(tmp_path, [conflict, between, retry, change(1.003, revision=2)]))
    answered = []

    async def client(enforcer, *requests):
        for each in requests:
            await enforcer.before_request(each)
            fleet.history.record(each)
            await enforcer.after_request(each)
            answered.append(each)

    async def replay():
        enforcer = OrderEnforcer(script, [], fleet.history, run_of(fleet).injector.stalled)
        await asyncio.gather(client(enforcer, conflict, retry), client(enforcer, between))
        enforcer.stop()

    run_of(fleet).links.loop.run(replay())

    assert answered == [between, conflict, retry]
    assert not [each for each in fleet.history.notes() if "diverged" in each.text]
