"""Links whose kubeconfig a test was given. They stay for a while, to name the test when it is used again."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from harness.links.accounts import carries_token
from harness.links.answers import send_status
from harness.links.link import Link
from harness.links.listener import Listener
from harness.links.wire import Head, Wire

_KEPT = 64


class RetiredLinks:
    """Use it on the loop thread only."""

    def __init__(self) -> None:
        self.listeners: set[Callable[[str, str, str, str], None]] = set()
        """Each is given the earlier test, the link's client and cluster, and the request that was refused."""
        self._kept: deque[tuple[Listener, Path]] = deque()

    def keep(self, link: Link, test: str, kubeconfig: Path) -> None:
        # Only these are captured, so that nothing else of the old test stays alive.
        client, cluster, token = link.client, link.cluster, link.connection.token

        async def refuse(wire: Wire, head: Head, _: bytes) -> None:
            if carries_token(head, token):
                for listener in tuple(self.listeners):
                    listener(test, client, cluster, f"{head.method.decode()} {head.target.decode('latin-1')}")
                send_status(wire, 401, f"this credential was revoked when {test} ended")
            else:
                send_status(wire, 401, "this link needs its own token")

        link.listener.handler = refuse
        self._kept.append((link.listener, kubeconfig))
        if len(self._kept) > _KEPT:
            self._drop_oldest()

    def close(self) -> None:
        while self._kept:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        listener, kubeconfig = self._kept.popleft()
        listener.close()
        kubeconfig.unlink(missing_ok=True)
