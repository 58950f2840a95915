"""Receiving over HTTP: proxies, timeouts, progress, digests, and the wording of what goes wrong."""

import hashlib
import ipaddress
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

from harness.downloads.mirrors import without_login
from harness.errors import InfrastructureError

CONNECT_TIMEOUT = 10.0
SILENCE_TIMEOUT = 30.0
_CHUNK_BYTES = 2**16


class NotFoundError(InfrastructureError):
    """The server has no such thing. Only the caller knows whether that is the user's mistake."""


class _Adapter(HTTPAdapter):
    """Sees each hop of a redirect, and oras's own requests for a token, which have no timeout."""

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        url = str(request.url)
        options["timeout"] = (CONNECT_TIMEOUT, SILENCE_TIMEOUT)
        options["proxies"] = {} if _is_loopback(urlsplit(url).hostname) else requests.utils.get_environ_proxies(url)
        options["verify"] = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE") or True
        try:
            return super().send(request, **options)
        except requests.RequestException:
            raise
        except OSError as error:  # A missing file of certificates, which would pass for a fault of the cache.
            raise requests.ConnectionError(error) from error


def open_session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False  # Or a login from ~/.netrc would be sent, in place of a registry's token.
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter())
    return session


@dataclass(frozen=True)
class Transfer:
    what: str
    url: str
    variable: str
    """The one that names a mirror for it."""

    def announce(self) -> None:
        print(f"Fetching {self.what} from {without_login(self.url)}", file=sys.stderr)

    def failure(self, problem: str, remedy: str, kind: type[Exception] = InfrastructureError) -> Exception:
        is_mirrored = os.environ.get(self.variable, "").strip()
        mirror = f"check the mirror that {self.variable} names" if is_mirrored else f"set {self.variable} to a mirror"
        return kind(without_login(f"cannot fetch {self.what} from {self.url}: {problem}. {remedy}, or {mirror}."))

    @contextmanager
    def network_errors(self) -> Iterator[None]:
        try:
            yield
        except requests.exceptions.ChunkedEncodingError:
            raise self.failure("the download was cut short", "Try again") from None
        except requests.exceptions.SSLError as error:
            raise self.failure(_cause(error), "Set REQUESTS_CA_BUNDLE for a private authority") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            # The text of an error from parsing quotes the address, and may show a part of the proxy's login.
            problem = "an address, login or answer is malformed" if isinstance(error, ValueError) else _cause(error)
            raise self.failure(problem, "Check the network and HTTPS_PROXY") from None

    def receive(self, response: requests.Response, target: BinaryIO, limit: int, sha256: str | None) -> None:
        digest = hashlib.sha256()
        with response, self.network_errors(), _progress() as progress:
            self._check_status(response)
            length = response.headers.get("Content-Length", "")
            task = progress.add_task("", total=int(length) if length.isdecimal() else None)
            for chunk in response.iter_content(_CHUNK_BYTES):
                if target.tell() + len(chunk) > limit:
                    raise self.failure(f"the answer is longer than {limit:,} bytes", "Try again")
                target.write(chunk)
                digest.update(chunk)
                progress.update(task, completed=response.raw.tell() or target.tell())
        if sha256 and digest.hexdigest() != sha256:
            raise self.failure(f"its digest is sha256:{digest.hexdigest()}, and should be sha256:{sha256}", "Try again")
        if not sha256 and not length.isdecimal() and not response.raw.chunked:
            raise self.failure("the answer does not give its length, so it may have been cut short", "Try again")

    def _check_status(self, response: requests.Response) -> None:
        answer = f"the answer is {response.status_code} {response.reason}"
        if response.status_code == requests.codes.not_found:
            raise self.failure(answer, "Check the address", NotFoundError)
        if response.status_code in (requests.codes.unauthorized, requests.codes.forbidden):
            raise self.failure(answer, f"If it needs a login, put USER:PASSWORD@ before the host in {self.variable}")
        if response.status_code != requests.codes.ok:
            raise self.failure(answer, "Try again later")


def _progress() -> Progress:
    """rich is told nothing of a pipe, or FORCE_COLOR would fill a CI log with bars."""
    return Progress(
        BarColumn(),
        DownloadColumn(),
        TransferSpeedColumn(),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _cause(error: BaseException) -> str:
    """requests wraps the few words that matter in three layers of its own."""
    prefix = "the proxy failed: " if isinstance(error, requests.exceptions.ProxyError) else ""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return prefix + str(getattr(error, "strerror", None) or error)


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
