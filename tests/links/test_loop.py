"""Which errors on the links' thread are findings."""

import asyncio
import select
import socket
import ssl
from contextlib import closing, suppress

from harness.kube.tls import ResumingContext
from harness.links.listener import Listener
from harness.links.loop import LoopThread
from harness.links.wire import Wire
from harness.machine.ports import LOOPBACK
from harness.planes.pki import Authority


async def cancel_as_the_answer_arrives(tls, port):
    """As when a client dies while its link dials, and the apiserver answers within the loop's turn."""

    class Prompt(ssl.SSLObject):
        def do_handshake(self):
            try:
                super().do_handshake()
            except ssl.SSLWantReadError:
                plain.send(self.unsent.read())
                select.select([plain], [], [])
                dialing.cancel()
                raise

    def wrap_bio(incoming, outgoing, **options):
        Prompt.unsent = outgoing
        return ResumingContext.wrap_bio(tls, incoming, outgoing, **options)

    tls.sslobject_class, tls.wrap_bio = Prompt, wrap_bio
    with socket.create_connection((LOOPBACK, port)) as plain:
        loop, options = asyncio.get_running_loop(), {"sock": plain.dup(), "ssl": tls, "server_hostname": LOOPBACK}
        dialing = asyncio.create_task(loop.create_connection(lambda: Wire(serving=False), **options))
        with suppress(asyncio.CancelledError):
            await dialing
    return dialing.cancelled()


def test_a_connection_that_is_given_up_in_a_resumed_handshake_is_no_finding(tmp_path):
    certificate, errors = Authority("test").issue(tmp_path / "tls"), []
    tls = ResumingContext.trusting(certificate.ca_pem)
    with closing(LoopThread()) as server, closing(LoopThread()) as client, client.reporting_to(errors.append):
        listener = Listener(certificate.server_context(), handler=None)
        server.run(listener.listen())
        with tls.wrap_socket(socket.create_connection((LOOPBACK, listener.port.number)), server_hostname=LOOPBACK):
            was_cancelled = client.run(cancel_as_the_answer_arrives(tls, listener.port.number))
            client.call(lambda: None)
        server.call(listener.close)

    assert (was_cancelled, errors) == (True, [])
