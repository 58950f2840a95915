"""The official client, set up so that it neither retries, uses a proxy, nor touches global defaults."""

from collections.abc import Callable
from typing import Any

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
    tls = connection.tls or ResumingContext.trusting(connection.ca_pem)
    client.rest_client.pool_manager = _GuardedPools(guard, ssl_context=tls, retries=False, maxsize=32)
    return client
