"""What `make bench` times."""

import itertools
import time
from statistics import median

import orjson
import psutil
import pytest

from harness import jobs
from harness.kube.resources import CONFIG_MAP
from harness.machine.thread_scheduling import batch_scheduling
from harness.plugin.fixtures import host_of
from harness.plugin.options import resolver_of
from tests.bench.meter import megabytes
from tests.objects import config_map, run_of


def seconds_of(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def test_boot(request, record_property):
    """From the cached etcd state to three planes that serve their CRDs, with nothing running on them."""
    host, systems = host_of(request.config), resolver_of(request.config).default.systems.values()
    planes = []
    with batch_scheduling():
        record_property("seconds", seconds_of(lambda: planes.extend(host.acquire(systems))))
    host.release(planes, unsafe=planes)
    assert len(planes) == 3


def test_nothing(fleet):
    assert len(fleet.workers) == 2


def test_rayjob(fleet):
    job = fleet.submit(jobs.rayjob("train", workers={"small": 2}))
    job.wait_running()
    job.succeed()
    assert job.wait_finished()["status"]["jobStatus"] == "SUCCEEDED"


@pytest.mark.fleet("bare")
def test_link(fleet, record_property):
    """The two routes take turns, so that the machine's moods fall on both."""
    routes = {"link": fleet.manager, "direct": run_of(fleet).planes["manager"].admin}
    for name in routes:
        fleet.manager.create(config_map(name))
    path = CONFIG_MAP.path("default")
    watches = {
        name: iter(api.open("GET", path, query={"watch": "true", "fieldSelector": f"metadata.name={name}"}))
        for name, api in routes.items()
    }
    assert [orjson.loads(next(each))["type"] for each in watches.values()] == ["ADDED", "ADDED"]
    samples = {}

    def sample(name, api, number):
        def write(through, target):
            through.patch("ConfigMap", target, {"data": {"number": str(number)}})

        yield "read", seconds_of(lambda: api.get("ConfigMap", name))
        yield "write", seconds_of(lambda: write(api, "written"))
        yield "event", seconds_of(lambda: (write(routes["direct"], name), next(watches[name])))

    fleet.manager.create(config_map("written"))
    for number in range(600):
        name = list(routes)[number % 2]
        for what, seconds in sample(name, routes[name], number):
            samples.setdefault(f"{what} {name}", []).append(seconds)
    for name, values in samples.items():
        record_property(name, median(values))


@pytest.mark.parametrize(
    "count",
    [pytest.param(each, marks=pytest.mark.fleet(workers=each)) for each in (2, 20)],
    ids="with_{}_workers".format,
)
def test_workers(fleet, count, record_property):
    test_rayjob(fleet)
    record_property("megabytes", megabytes(psutil.Process()))


@pytest.mark.parametrize("count", [20, 200], ids="with_{}_jobs".format)
def test_jobs(fleet, count, record_property):
    submitted = [fleet.submit(jobs.rayjob(f"train-{number}")) for number in range(count)]
    for job in submitted:
        job.succeed()
    assert {job.wait_finished()["status"]["jobStatus"] for job in submitted} == {"SUCCEEDED"}
    record_property("megabytes", megabytes(psutil.Process()))


def test_page(fleet):
    batches = itertools.count()
    while len(fleet.history.events()) < 50_000:
        names = [f"train-{batch}-{number}" for batch in [next(batches)] for number in range(20)]
        for job in [fleet.submit(jobs.rayjob(name)) for name in names]:
            job.succeed()
    pytest.fail("this run is long enough")


@pytest.mark.fleet(workers=[{"nodes": {"count": 20, "capacity": {"cpu": 10}}}])
@pytest.mark.parametrize("count", [20, 200], ids="with_{}_pods".format)
def test_pods(fleet, count):
    job = fleet.submit(jobs.job("train", pods=count))
    job.succeed()
    assert job.wait_finished()["status"]["succeeded"] == count
