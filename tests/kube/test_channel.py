"""The HTTP client under the short calls and the watches."""

import socket
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import NotFoundError
from harness.kube.api import Api
from harness.kube.channel import Channel
from harness.kube.connection import Connection
from harness.kube.errors import UnreachableError
from harness.kube.resources import CONFIG_MAP
from tests.objects import config_map

pytestmark = pytest.mark.fleet(topology="bare")


@given(st.lists(st.binary(max_size=20).map(lambda each: each.replace(b"\n", b""))), st.integers(1, 30))
def test_a_stream_that_breaks_off_gives_its_whole_lines_however_they_were_cut(lines, size):
    stream = b"".join(line + b"\n" for line in lines) + b'{"cut sh'
    pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
    ours, theirs = socket.socketpair()
    with theirs, closing(Channel(ours)) as channel:
        chunks = b"".join(b"%x\r\n%b\r\n" % (len(each), each) for each in pieces)
        theirs.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks)
        theirs.shutdown(socket.SHUT_WR)
        assert channel.ask("GET", "/watch", {}, b"", None) == 200

        read = channel.lines()
        assert [next(read) for _ in lines] == lines
        with pytest.raises(UnreachableError, match="GET /watch: the connection was closed"):
            next(read)


def test_a_connection_that_was_closed_while_idle_costs_no_error(fleet):
    fleet.manager.create(config_map("kept"))
    with fleet.link(fleet.manager, client="test").cut(), pytest.raises(UnreachableError):
        Api(fleet.manager._connection).call("GET", "/version")

    assert fleet.manager.get("ConfigMap", "kept")["metadata"]["name"] == "kept"


def test_an_answer_that_comes_too_late_is_not_taken_for_the_next_one(fleet):
    for name in ("late", "prompt"):
        fleet.manager.create(config_map(name))

    with fleet.inject("hold", client="test", name="late"), pytest.raises(UnreachableError, match="timed out"):
        fleet.manager.call("GET", CONFIG_MAP.path("default", "late"), timeout=0.5)

    assert fleet.manager.get("ConfigMap", "prompt")["metadata"]["name"] == "prompt"


def test_a_path_stays_a_path(fleet):
    with pytest.raises(NotFoundError, match="a é"):
        fleet.manager.call("GET", CONFIG_MAP.path("default") + "/a é\r\nX: y")


def test_a_port_that_makes_no_sense_is_unreachable():
    with pytest.raises(UnreachableError, match="cannot connect"):
        Api(Connection("https://127.0.0.1:port", "", "")).call("GET", "/version")
