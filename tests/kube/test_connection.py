"""Reading a kubeconfig. What Kueue makes of the same ones is checked in suites/outages/test_kubeconfigs.py."""

import base64
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness.kube.connection import Connection, InsecureKubeconfigError, kubeconfig
from harness.kube.tls import ResumingContext
from harness.kube.transport import dialer
from harness.planes.pki import Authority
from suites.outages.test_kubeconfigs import client_certificate, current, edited, unused

PLAIN = Connection("https://127.0.0.1:1", "authority", "secret")


def read(edit, connection=PLAIN):
    return Connection.from_kubeconfig(edited(kubeconfig({"a": connection}), edit))


@pytest.mark.parametrize("server", ["https://A-1.example", "https://a.example:1/under", "https://[::1]:1"])
def test_a_server_is_a_dns_name_or_an_address(server):
    assert read(current("cluster", {"server": server})).server == server


@pytest.mark.parametrize("server", ["a.example:1", "https://", "https://a_b", "https://a.", "https://[::1]"])
def test_any_other_server_is_refused(server):
    with pytest.raises(InsecureKubeconfigError, match="no valid host"):
        read(current("cluster", {"server": server}))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (current("user", {"exec": {}}), "exec is not allowed"),
        (current("user", {"token": ["secret"]}), "token has a value of the wrong type"),
        (current("user", {"client-certificate": "a", "client-certificate-data": "YQ=="}), "needs one of"),
        (current("user", {"client-certificate": "/dev/null/a", "client-key": "a"}), "cannot be read"),
        (current("cluster", {"proxy-url": "ftp://127.0.0.1:1"}), "unknown scheme"),
        (current("context", {"cluster": "other"}), "leads to no cluster"),
        (unused("cluster", {"certificate-authority-data": "secret!"}), "not a usable kubeconfig"),
        (unused("user", {"tokenFile": "a"}), "the user 'unused' has it"),
        (lambda config: config.update(kind="Secret"), "not a v1 Config"),
    ],
)
def test_a_refusal_says_why_and_quotes_no_credential(edit, message):
    with pytest.raises(InsecureKubeconfigError, match=message) as refusal:
        read(edit)

    assert "secret" not in str(refusal.value)


def test_fields_that_are_null_or_empty_count_as_absent():
    assert read(current("user", {"exec": None, "username": "", "tokenFile": "", "client-key": "unread"})) == PLAIN


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "user", "token"]), inner),
)


@given(st.sampled_from(["users", "clusters", "contexts", "current-context", "kind"]), values, st.binary(max_size=20))
def test_nonsense_raises_nothing_else(key, value, noise):
    for text in (noise, yaml.safe_dump({**yaml.safe_load(kubeconfig({"a": PLAIN})), key: value})):
        with suppress(InsecureKubeconfigError):
            Connection.from_kubeconfig(text)


@pytest.mark.parametrize("in_files", [False, True])
def test_a_client_certificate_is_shown_to_a_server_that_asks_for_one(tmp_path, in_files):
    """No link or apiserver here asks, so the server does nothing but shake hands."""
    served, user = Authority("test").issue(tmp_path / "tls"), client_certificate()
    server = served.server_context()
    server.verify_mode = ssl.CERT_REQUIRED
    server.load_verify_locations(cadata=base64.b64decode(user["client-certificate-data"]).decode())
    for name in ("client-certificate", "client-key") if in_files else ():
        (tmp_path / name).write_bytes(base64.b64decode(user.pop(f"{name}-data")))
        user[name] = str(tmp_path / name)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as threads:
        listener.settimeout(30)
        address = f"https://127.0.0.1:{listener.getsockname()[1]}"
        connection = read(current("user", user), Connection(address, served.ca_pem, ""))
        # As `Client.connect` does for a server of its own authority.
        dialled = threads.submit(dialer(replace(connection, tls=ResumingContext.trusting(served.ca_pem)), 30))

        with server.wrap_socket(listener.accept()[0], server_side=True) as accepted, dialled.result():
            assert accepted.getpeercert()["subject"] == ((("commonName", "manager"),),)
    assert "KEY" not in repr(connection)
