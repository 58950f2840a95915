"""An AppWrapper is dispatched as one job, whatever it wraps."""

import pytest

from harness import dig, jobs

from ..support import pod_sets
from .journeys import give_room_on, submit_with_no_room, wait_until_succeeded_and_cleared

pytestmark = pytest.mark.fleet(kinds=["AppWrapper"])


def test_an_appwrapper_shows_as_running_and_then_succeeded_and_its_copies_go(fleet):
    job = submit_with_no_room(fleet, jobs.appwrapper("bundle", [jobs.job("train", pods=2)]))
    give_room_on(fleet, job, fleet.workers[1])
    assert job.on(fleet.manager)["status"]["phase"] == "Running"

    job.succeed()

    local, _ = wait_until_succeeded_and_cleared(job)
    assert (local["status"]["phase"], dig(local, "spec.suspend", False)) == ("Succeeded", False)


def test_each_pod_template_inside_an_appwrapper_is_a_pod_set(fleet):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    known = [
        jobs.pod("a"),
        jobs.deployment("b", replicas=2),
        settings,
        jobs.jobset("c", jobs={"workers": 3}, pods=2),
        jobs.pytorchjob("d", workers=4),
        jobs.rayjob("e", workers={"small": 5}),
    ]
    manifest = jobs.appwrapper("all", [*known, jobs.volcanojob("f", tasks={"workers": 7})])
    manifest["spec"]["components"][-1]["podSets"] = [{"path": "template.spec.tasks[0].template", "replicas": 7}]

    job = fleet.submit(manifest)

    assert pod_sets(job.workload) == {f"all-{index}": count for index, count in enumerate([1, 2, 6, 1, 4, 1, 5, 7])}
    worker = job.wait_running()
    fleet.eventually(lambda: worker.reserved() == {"cpu": "27"})
