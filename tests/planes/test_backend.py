"""What every backend must do. `make containers` runs these on the other one."""

import os

import pytest

from harness import InfrastructureError, jobs
from harness.machine.process import wait_until
from harness.planes.arguments import etcd_arguments
from harness.planes.etcd import Etcd
from harness.plugin.fixtures import host_of
from tests.objects import config_map, run_of
from tests.processes import until


@pytest.fixture
def host(request):
    return host_of(request.config)


def test_a_program_that_dies_while_starting_is_reported_with_its_code_and_log(host):
    program = host.backend.start(host.binaries.apiserver, ["--no-such-flag"], host.workspace.new_folder("dies"))

    with pytest.raises(InfrastructureError, match=r"(?s)kube-apiserver exited with code 1\..*unknown flag: --no-such"):
        wait_until(lambda: False, "it to start", [program])
    program.kill()


def test_a_program_runs_as_the_user_until_it_is_killed_and_inherits_nothing(host, monkeypatch):
    # etcd refuses to start if a variable repeats one of its flags.
    monkeypatch.setenv("ETCD_DATA_DIR", "elsewhere")
    folder = host.workspace.new_folder("longer-than-the-address-of-a-socket-" * 4)
    etcd = Etcd(folder)

    program = host.backend.start(host.binaries.etcd, etcd_arguments(folder), folder)
    wait_until(etcd.is_ready, "etcd", [program])
    assert program.exit_code() is None
    assert (folder / "etcd").stat().st_uid == os.getuid()
    assert until(lambda: etcd.socket.name in program.log.read_text())

    program.kill()
    assert program.exit_code()
    assert not etcd.is_ready()
    program.kill()
    etcd.close()


def test_webhooks_links_and_the_rewind_work_and_a_dead_plane_is_replaced(fleets):
    with fleets() as first:
        job = first.submit(jobs.rayjob("train"))
        job.wait_running()
        assert job.on(first.manager)["spec"]["managedBy"] == "kueue.x-k8s.io/multikueue"
        first.manager.create(config_map("left"))
        manager, worker, _ = run_of(first).planes.values()
        worker.programs["etcd"].kill()
        with pytest.raises(InfrastructureError, match="worker1's etcd exited"):
            first.eventually(lambda: False)

    with fleets() as second:
        assert worker.destroyed
        assert (manager in run_of(second).planes.values()) == (run_of(second).host.settings.isolation == "rewind")
        assert [cluster.find("ConfigMap", "left") for cluster in second.clusters] == [None] * 3
        assert second.submit(jobs.trainjob("train")).wait_running()
