"""Where a download really goes, when the user has named a mirror."""

import os
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from harness.errors import InputError

REGISTRY_VARIABLE = "MKHARNESS_REGISTRY"
MIRROR_VARIABLE = "MKHARNESS_MIRROR"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Repository(NamedTuple):
    host: str
    path: str
    is_plain_http: bool

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"


def repository_of(reference: str) -> Repository:
    """For an image or a chart, such as `registry.k8s.io/kueue/kueue`. As for Docker, loopback needs no TLS."""
    host, _, path = reference.partition("/")
    if mirror := os.environ.get(REGISTRY_VARIABLE, "").strip():
        address = _parsed(REGISTRY_VARIABLE, mirror if "://" in mirror else f"//{mirror}", "HOST[:PORT][/PATH]")
    else:
        address = urlsplit(f"//{host}")
    is_plain = address.scheme == "http" or (not address.scheme and address.hostname in _LOOPBACK)
    return Repository(address.netloc, f"{address.path.strip('/')}/{path}".lstrip("/"), is_plain)


def url_of(url: str) -> str:
    """For a plain download. The mirror's base takes the place of the scheme and the host."""
    mirror = os.environ.get(MIRROR_VARIABLE, "").strip()
    if not mirror:
        return url
    _parsed(MIRROR_VARIABLE, mirror if "://" in mirror else "", "https://HOST[:PORT][/PATH]")
    return mirror.rstrip("/") + urlsplit(url).path


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _parsed(variable: str, text: str, form: str) -> SplitResult:
    """The error does not repeat the value, since there is no telling which part of a malformed one is a login."""
    with suppress(ValueError):
        address = urlsplit(text)
        is_stray = "@" in address.path or re.search(r"[\s?#\\\"']", text)
        if address.scheme in ("", "http", "https") and address.hostname and address.port != 0 and not is_stray:
            return address
    raise InputError(variable, f"is not an address; write it as {form}, with any login percent-encoded, or unset it")
