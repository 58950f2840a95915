"""etcd takes no larger a request than it does in a real cluster, and a larger state still loads."""

import pytest

from harness import ApiError
from harness.planes.etcd import _decode, _encode
from tests.objects import run_of

LIMIT = 3 * 2**19


def pod_of(size):
    container = {"name": "main", "image": "none", "args": ["x" * size]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "large"}, "spec": {"containers": [container]}}


@pytest.mark.fleet(topology="bare")
def test_an_object_over_the_default_limit_is_refused_and_one_just_under_it_is_stored(fleet):
    with pytest.raises(ApiError, match="etcdserver: request is too large"):
        fleet.manager.create(pod_of(LIMIT))

    fleet.manager.create(pod_of(LIMIT - 10_000))

    assert [each.type for each in fleet.history.changes("Pod")] == ["ADDED"]


@pytest.mark.parametrize(
    "values",
    [["x" * (LIMIT - 1000), "x" * 2000, "x" * (LIMIT - 1000)], ["é" * 300_000] * 4, ["x" * 12_280] * 300, ["x"] * 300],
    ids=["nearly-full", "not-ascii", "many-that-fill-it", "many-small"],
)
def test_a_state_loads_whatever_its_values_add_up_to(fleets, values):
    # Outside the apiserver's keys, since these are no objects.
    state = {f"/other/{index}": value for index, value in enumerate(values)}
    with fleets(topology="bare") as fleet:
        etcd = run_of(fleet).planes["manager"].etcd

        etcd.put(state)

        assert {key: _decode(etcd.as_of(_encode(key), 0)["value"]) for key in state} == state
        etcd.put(dict.fromkeys(state, "{}"))
        etcd.delete(state)
