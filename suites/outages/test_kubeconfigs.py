"""A worker's kubeconfig is missing, or unsafe to use."""

import base64
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ..support import bare_workload, nominated, nudge, only_room_on, reason, wait_until_inactive, wait_until_reconnected

EXEC = {"apiVersion": "client.authentication.k8s.io/v1", "command": "false", "interactiveMode": "Never"}


def secret_of(fleet, worker):
    return next(each for each in fleet.manager.list("Secret") if each["metadata"]["name"] == worker.name)


def kueues_namespace(fleet, worker):
    return secret_of(fleet, worker)["metadata"]["namespace"]


def encoded(data):
    return base64.b64encode(data).decode()


def client_certificate():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=manager")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    public = draft.sign(key, hashes.SHA256()).public_bytes(pem)
    return {"client-certificate-data": encoded(public), "client-key-data": encoded(private)}


def current(section, fields):
    """An edit to the user or the cluster that is in use."""
    return lambda config: config[f"{section}s"][0][section].update(fields)


def unused(section, fields):
    """An edit that adds a user or a cluster that no context names."""
    return lambda config: config[f"{section}s"].append(
        {"name": "unused", section: config[f"{section}s"][0][section] | fields}
    )


# The first would have the manager run a program, read one of its own files, or trust anyone. The rest are malformed.
INSECURE = {
    "exec": current("user", {"exec": EXEC}),
    "token-file": current("user", {"tokenFile": "/dev/null"}),
    "password": current("user", {"username": "admin", "password": "admin"}),
    "no-tls-check": current("cluster", {"insecure-skip-tls-verify": True}),
    "unused-token-file": unused("user", {"tokenFile": "/dev/null"}),
    "unused-no-tls-check": unused("cluster", {"insecure-skip-tls-verify": True}),
    "unused-authority-file": unused("cluster", {"certificate-authority": "/dev/null"}),
    "unused-no-server": unused("cluster", {"server": ""}),
    "unused-wrong-type": unused("user", {"token": 1}),
    "repeated-name": lambda config: config["users"].append(dict(config["users"][0])),
    "port": current("cluster", {"server": "https://127.0.0.1:port"}),
    "certificate-without-key": current("user", {"client-certificate-data": encoded(b"any")}),
    "groups-without-user": current("user", {"as-groups": ["any"]}),
}
USABLE = {
    "client-certificate": lambda config: current("user", client_certificate())(config),
    "unused-exec": unused("user", {"exec": EXEC}),
    "server-name": current("cluster", {"tls-server-name": "localhost"}),
}
UNCONNECTABLE = {
    "token": current("user", {"token": "expired"}),
    "no-user": lambda config: config.pop("users"),
    "only-a-certificate": lambda config: config["users"][0].update(user=client_certificate()),
    "bad-certificate": current("user", dict.fromkeys(["client-certificate-data", "client-key-data"], encoded(b"any"))),
    "bad-authority": current("cluster", {"certificate-authority-data": encoded(b"\xff")}),
    "server-name": current("cluster", {"tls-server-name": "other"}),
}


def edited(kubeconfig, edit):
    config = yaml.safe_load(kubeconfig)
    edit(config)
    return yaml.safe_dump(config)


def store(fleet, worker, kubeconfig):
    fleet.manager.patch(
        "Secret", worker.name, {"stringData": {"kubeconfig": kubeconfig}}, kueues_namespace(fleet, worker)
    )


def stored(fleet, worker):
    return base64.b64decode(secret_of(fleet, worker)["data"]["kubeconfig"]).decode()


def test_a_worker_with_no_kubeconfig_is_used_again_once_it_has_one(fleet, kind):
    worker = only_room_on(fleet, fleet.workers[0])
    secret = secret_of(fleet, worker)

    namespace = kueues_namespace(fleet, worker)
    fleet.manager.delete("Secret", worker.name, namespace)
    assert wait_until_inactive(fleet, worker) == "BadKubeConfig"
    job = fleet.submit(kind.job())
    fleet.eventually(lambda: nominated(job) == ["worker2"])

    fleet.manager.create({**secret, "metadata": {"name": worker.name, "namespace": namespace}})
    wait_until_reconnected(fleet, worker)
    # Whether the manager looks again by itself is a test in suites/regressions.
    nudge(job)
    assert job.wait_running() is worker


@pytest.mark.parametrize("flaw", INSECURE)
def test_an_insecure_kubeconfig_is_refused(fleet, flaw):
    worker = fleet.workers[0]
    good = stored(fleet, worker)

    store(fleet, worker, edited(good, INSECURE[flaw]))
    assert wait_until_inactive(fleet, worker) == "InsecureKubeConfig"

    store(fleet, worker, good)
    wait_until_reconnected(fleet, worker)


@pytest.mark.parametrize("feature", [*USABLE, "repeated-key"])
def test_a_harmless_kubeconfig_is_used(fleet, feature):
    worker = fleet.workers[0]
    good = stored(fleet, worker)
    store(fleet, worker, edited(good, INSECURE["exec"]))
    wait_until_inactive(fleet, worker)

    store(fleet, worker, edited(good, USABLE[feature]) if feature in USABLE else f"current-context: other\n{good}")

    wait_until_reconnected(fleet, worker)


@pytest.mark.parametrize("flaw", UNCONNECTABLE)
def test_a_kubeconfig_that_the_worker_does_not_accept_shows_as_a_failed_connection(fleet, flaw):
    worker = fleet.workers[0]

    store(fleet, worker, edited(stored(fleet, worker), UNCONNECTABLE[flaw]))

    assert wait_until_inactive(fleet, worker) == "ClientConnectionFailed"
    # Nor is the old one still in use.
    worker.create(bare_workload("unseen"))
    fleet.consistently(lambda: not fleet.history.deliveries(client="kueue@manager", name="unseen"))


def test_a_missing_config_makes_the_check_inactive(fleet):
    fleet.manager.delete("MultiKueueConfig", "workers")

    check = fleet.manager.wait("AdmissionCheck", "multikueue", lambda obj: reason(obj, "Active") != "Active")
    assert reason(check, "Active") == "BadConfig"
