"""Where a download really goes, when the user has named a mirror."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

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
    registry = os.environ.get(REGISTRY_VARIABLE, "").strip() or host
    address = urlsplit(registry if "://" in registry else f"//{registry}")
    is_plain = address.scheme == "http" or (not address.scheme and address.hostname in _LOOPBACK)
    return Repository(address.netloc, f"{address.path.strip('/')}/{path}".lstrip("/"), is_plain)


def url_of(url: str) -> str:
    """For a plain download. The mirror's base takes the place of the scheme and the host."""
    mirror = os.environ.get(MIRROR_VARIABLE, "").strip()
    return mirror.rstrip("/") + urlsplit(url).path if mirror else url


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
