"""Reaching a server with no retry, no proxy and no global default: by socket, or with the official client."""

import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import urllib3
from kubernetes.client import ApiClient, Configuration

from harness.kube.connection import Connection
from harness.kube.tls import ResumingContext

Guard = Callable[[str, str], None]
"""Called with the method and URL before each request. It may raise to stop the request."""


class _GuardedPools(urllib3.PoolManager):
    """Every request passes here, whether it came through our calls or the generated APIs."""

    def __init__(self, guard: Guard, **settings: Any) -> None:
        super().__init__(**settings)
        self._guard = guard

    def urlopen(self, method: str, url: str, redirect: bool = True, **options: Any) -> Any:  # type: ignore[override]
        self._guard(method, url)
        return super().urlopen(method, url, redirect, **options)


def new_api_client(connection: Connection, guard: Guard) -> ApiClient:
    configuration = Configuration(
        host=connection.server,
        ca_cert_data=connection.ca_pem,
        api_key={"BearerToken": f"Bearer {connection.token}"},
        # Silent retries would swallow injected faults.
        retries=False,
        # Empty, not None, which would read HTTPS_PROXY and apply it even to loopback.
        proxy="",
        no_proxy="",
    )
    client = ApiClient(configuration)
    client.rest_client.pool_manager = _GuardedPools(guard, ssl_context=_tls(connection), retries=False, maxsize=32)
    return client


def dialer(connection: Connection, timeout: float) -> Callable[[], socket.socket]:
    address = urlsplit(connection.server)
    tls = _tls(connection) if address.scheme == "https" else None

    def dial() -> socket.socket:
        plain = socket.create_connection((address.hostname, address.port or (443 if tls else 80)), timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return tls.wrap_socket(plain, server_hostname=address.hostname) if tls else plain

    return dial


def _tls(connection: Connection) -> ResumingContext:
    return connection.tls or ResumingContext.trusting(connection.ca_pem)
