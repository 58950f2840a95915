"""Reaching a server with no retry, no proxy and no global default: by socket, or with the official client."""

import socket
from collections.abc import Callable
from functools import cache, partial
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
    client.rest_client.pool_manager = _GuardedPools(
        guard, ssl_context=_tls(connection), server_hostname=connection.server_name or None, retries=False, maxsize=32
    )
    return client


def dialer(connection: Connection, timeout: float) -> Callable[[], socket.socket]:
    address = urlsplit(connection.server)
    # Made on first use, so that a certificate that cannot be read fails the connection, as it does for Kueue.
    context = cache(partial(_tls, connection))

    def dial() -> socket.socket:
        tls = context() if address.scheme == "https" else None
        plain = socket.create_connection((address.hostname, address.port or (443 if tls else 80)), timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return tls.wrap_socket(plain, server_hostname=connection.server_name or address.hostname) if tls else plain

    return dial


def _tls(connection: Connection) -> ResumingContext:
    # A shared context would show the certificate for other clients too, or resume a session made under another name.
    is_plain = not (connection.client_pem or connection.server_name)
    return (is_plain and connection.tls) or ResumingContext.trusting(connection.ca_pem, connection.client_pem)
