"""A worker's kubeconfig is missing, or unsafe to use."""

import base64

import pytest
import yaml

from ..support import bare_workload, nominated, nudge, only_room_on, reason, wait_until_inactive, wait_until_reconnected

NAMESPACE = "kueue-system"
# Each would have the manager run a program, read one of its own files, or trust anyone.
INSECURE = {
    "exec": ("users", {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "false"}}),
    "token-file": ("users", {"tokenFile": "/dev/null"}),
    "password": ("users", {"username": "admin", "password": "admin"}),
    "no-tls-check": ("clusters", {"insecure-skip-tls-verify": True}),
}


def store(fleet, worker, kubeconfig):
    fleet.manager.patch("Secret", worker.name, {"stringData": {"kubeconfig": kubeconfig}}, NAMESPACE)


def stored(fleet, worker):
    return base64.b64decode(fleet.manager.get("Secret", worker.name, NAMESPACE)["data"]["kubeconfig"]).decode()


def test_a_worker_with_no_kubeconfig_is_used_again_once_it_has_one(fleet, kind):
    worker = only_room_on(fleet, fleet.workers[0])
    secret = fleet.manager.get("Secret", worker.name, NAMESPACE)

    fleet.manager.delete("Secret", worker.name, NAMESPACE)
    assert wait_until_inactive(fleet, worker) == "BadKubeConfig"
    job = fleet.submit(kind.job())
    fleet.eventually(lambda: nominated(job) == ["worker2"])

    fleet.manager.create({**secret, "metadata": {"name": worker.name, "namespace": NAMESPACE}})
    wait_until_reconnected(fleet, worker)
    # Whether the manager looks again by itself is a test in suites/regressions.
    nudge(job)
    assert job.wait_running() is worker


@pytest.mark.parametrize("flaw", INSECURE)
def test_an_insecure_kubeconfig_is_refused(fleet, flaw):
    worker = fleet.workers[0]
    good = stored(fleet, worker)
    section, fields = INSECURE[flaw]
    config = yaml.safe_load(good)
    config[section][0][section.removesuffix("s")].update(fields)

    store(fleet, worker, yaml.safe_dump(config))
    assert wait_until_inactive(fleet, worker) == "InsecureKubeConfig"

    store(fleet, worker, good)
    wait_until_reconnected(fleet, worker)


def test_a_kubeconfig_that_the_worker_does_not_accept_shows_as_a_failed_connection(fleet):
    worker = fleet.workers[0]
    config = yaml.safe_load(stored(fleet, worker))
    config["users"][0]["user"]["token"] = "expired"

    store(fleet, worker, yaml.safe_dump(config))

    assert wait_until_inactive(fleet, worker) == "ClientConnectionFailed"
    # Nor is the old one still in use.
    worker.create(bare_workload("unseen"))
    fleet.consistently(lambda: not fleet.history.deliveries(client="kueue@manager", name="unseen"))


def test_a_missing_config_makes_the_check_inactive(fleet):
    fleet.manager.delete("MultiKueueConfig", "workers")

    check = fleet.manager.wait("AdmissionCheck", "multikueue", lambda obj: reason(obj, "Active") != "Active")
    assert reason(check, "Active") == "BadConfig"
