"""The machine's other users can neither use a fleet nor read its keys."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.inner import CASES
from tests.objects import run_of


def as_neighbour(*, ports=(), files=(), sockets=()):
    given = json.dumps({"ports": list(ports), "files": list(map(str, files)), "sockets": list(sockets)})
    command = [sys.executable, CASES / "platform" / "neighbour.py"]
    return json.loads(subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout)


def processes_of(fleet):
    programs = [program for plane in run_of(fleet).planes.values() for program in plane.programs.values()]
    return [psutil.Process(), *(psutil.Process(program.pid) for program in programs)]


def test_every_port_is_on_loopback_and_turns_away_a_client_with_no_credential(fleet):
    run = run_of(fleet)
    listening = [
        each.laddr for process in processes_of(fleet) for each in process.net_connections() if each.status == "LISTEN"
    ]
    guarded = {link.listener.port.number for link in run.links.links}
    guarded |= {plane.apiserver_port.number for plane in run.planes.values()}
    etcds = [psutil.Process(plane.programs["etcd"].pid) for plane in run.planes.values()]

    answers = as_neighbour(ports={address.port for address in listening})["answers"]

    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert {code for port in guarded for code in answers[str(port)][::2]} == {401}
    assert [each for etcd in etcds for each in etcd.net_connections()] == []
    assert {code for codes in answers.values() for code in codes} <= {400, 401, "refused"}


def test_no_credential_is_on_a_command_line(fleet):
    tokens = [each.connection.token for each in [*run_of(fleet).planes.values(), *run_of(fleet).links.links]]
    commands = " ".join(word for process in processes_of(fleet) for word in process.cmdline())

    assert "--token-auth-file" in commands
    assert [token for token in tokens if token in commands] == []


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_another_user_can_read_no_key_kubeconfig_or_database(fleet):
    kubeconfig, workspace = fleet.manager.kubeconfig, run_of(fleet).host.workspace.folder
    files = [workspace, kubeconfig, run_of(fleet).host.pool.tls.key]
    for plane in run_of(fleet).planes.values():
        files += [plane.folder / "tokens.csv", plane.folder / "etcd" / "member" / "snap" / "db"]
    assert all(map(Path.exists, files))

    assert as_neighbour(files=[os.devnull, *files])["readable"] == [os.devnull]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_another_user_cannot_reach_etcd(fleet):
    sockets = [str(plane.etcd.socket) for plane in run_of(fleet).planes.values()]
    assert all(Path(each).is_socket() for each in sockets)

    assert as_neighbour(sockets=sockets)["visible"] == []
