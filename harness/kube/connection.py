"""An address with its credential, and its form as a kubeconfig."""

import base64
import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from harness.kube.decoding import yaml_documents
from harness.kube.objects import Obj
from harness.kube.tls import ResumingContext

# client-go reads every entry, used or not, and fails on a value of another type.
_TEXT_FIELDS = (
    *("server", "tls-server-name", "certificate-authority", "proxy-url", "cluster", "user", "namespace"),
    *("token", "tokenFile", "username", "password", "client-certificate", "client-key", "as", "as-uid"),
)
_OTHER_FIELDS = (
    *(("insecure-skip-tls-verify", bool), ("disable-compression", bool), ("extensions", list)),
    *(("as-groups", list), ("as-user-extra", dict), ("exec", dict), ("auth-provider", dict)),
)
_BASE64_FIELDS = ("certificate-authority-data", "client-certificate-data", "client-key-data")
_DNS_NAME = re.compile(r"(?!.{254})[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


class InsecureKubeconfigError(ValueError):
    """Kueue would refuse the kubeconfig: it is malformed, or could make its reader run a program or trust anyone."""


@dataclass(frozen=True)
class Connection:
    server: str
    ca_pem: str = field(repr=False)
    token: str = field(repr=False)
    tls: ResumingContext | None = field(default=None, repr=False, compare=False)
    """One that trusts `ca_pem` and has no client certificate, if several clients can share it."""
    client_pem: bytes = field(default=b"", repr=False)
    """A client certificate, followed by its key."""
    server_name: str = ""
    """The name that the server's certificate must have, if that is not the host's."""
    unapplied: tuple[str, ...] = ()
    """The fields of its kubeconfig that Kueue would follow, and that no client here does."""

    @classmethod
    def from_kubeconfig(cls, text: str | bytes) -> "Connection":
        """Read the current context, refusing what Kueue refuses."""
        try:
            cluster, user = _current(_decoded(text if isinstance(text, str) else text.decode()))
            _check_cluster(cluster)
            client_pem = _client_pem(user)
            _check_user(user)
        except InsecureKubeconfigError:
            raise
        except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            # Its text could quote a credential.
            raise InsecureKubeconfigError(f"not a usable kubeconfig ({type(error).__name__})") from None
        return cls(
            cluster["server"],
            cluster.get("certificate-authority-data", b"").decode("latin-1"),
            user.get("token", ""),
            client_pem=client_pem,
            server_name=cluster.get("tls-server-name", ""),
            unapplied=tuple(name for name, entry in (("proxy-url", cluster), ("as", user)) if entry.get(name)),
        )


def _decoded(text: str) -> Any:
    try:
        return next(yaml_documents(text), None)
    except yaml.YAMLError:
        # A key may appear twice here, unlike in a manifest, and the last one counts.
        return yaml.load(text, yaml.CSafeLoader)


def _current(config: Obj) -> tuple[Obj, Obj]:
    """The cluster and the user in use, after the checks that Kueue makes on all of them."""
    is_config = config.get("apiVersion") in (None, "", "v1") and config.get("kind") in (None, "", "Config")
    _require(is_config, "it is not a v1 Config")
    contexts, clusters, users = (_entries(config, section) for section in ("context", "cluster", "user"))
    for name, user in users.items():
        _require(not user.get("tokenFile"), f"tokenFile is not allowed, and the user {name!r} has it")
    for name, cluster in clusters.items():
        for each in ("insecure-skip-tls-verify", "certificate-authority"):
            _require(not cluster.get(each), f"{each} is not allowed, and the cluster {name!r} has it")
        _require(cluster.get("server"), f"the cluster {name!r} has no server")
    context = contexts.get(config.get("current-context") or "", {})
    _require(context.get("cluster", "") in clusters, "current-context leads to no cluster")
    return clusters[context.get("cluster", "")], users.get(context.get("user", ""), {})


def _entries(config: Obj, section: str) -> dict[str, Obj]:
    entries: dict[str, Obj] = {}
    for each in config.get(f"{section}s") or []:
        name = _typed("name", each.get("name") or "", str)
        _require(name not in entries, f"two {section}s are named {name!r}")
        entry = entries[name] = {key: value for key, value in (each.get(section) or {}).items() if value is not None}
        for key, expected in (*((key, str) for key in _TEXT_FIELDS), *_OTHER_FIELDS):
            _typed(key, entry.get(key, expected()), expected)
        for key in entry.keys() & _BASE64_FIELDS:
            entry[key] = base64.b64decode(re.sub("[\r\n]", "", entry[key]), validate=True)
    return entries


def _check_cluster(cluster: Obj) -> None:
    address = urlsplit(cluster["server"])
    host = re.sub(r":[0-9]*$", "", address.netloc.rpartition("@")[2].lower())
    is_valid = bool(_DNS_NAME.fullmatch(host))
    with suppress(ValueError):
        # Kueue takes the brackets off only if a port follows them.
        is_valid |= bool(address.port and ipaddress.IPv6Address(host.strip("[]")))
    _require(is_valid, "the server has no valid host and port")
    proxy = cluster.get("proxy-url")
    _require(not proxy or urlsplit(proxy).scheme in ("http", "https", "socks5"), "proxy-url has an unknown scheme")


def _check_user(user: Obj) -> None:
    for each in ("username", "password", "exec", "auth-provider"):
        _require(user.get(each, "") == "", f"{each} is not allowed")
    for each in ("as-uid", "as-groups", "as-user-extra"):
        _require(user.get("as") or not user.get(each), f"{each} needs `as`")


def _client_pem(user: Obj) -> bytes:
    """Kueue allows these two to be files, unlike a token or an authority. A key alone is ignored."""
    if not (user.get("client-certificate") or user.get("client-certificate-data")):
        return b""
    parts = []
    for each in ("client-certificate", "client-key"):
        path, data = user.get(each), user.get(f"{each}-data")
        _require(bool(path) != bool(data), f"a client certificate needs one of {each} and {each}-data")
        try:
            parts.append(data or Path(user[each]).read_bytes())
        except OSError as error:
            raise InsecureKubeconfigError(f"{each} cannot be read: {error}") from None
    return b"\n".join(parts)


def _typed(key: str, value: Any, expected: type) -> Any:
    _require(isinstance(value, expected), f"{key} has a value of the wrong type")
    return value


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise InsecureKubeconfigError(otherwise)


def kubeconfig(contexts: Mapping[str, Connection], namespace: str = "default") -> str:
    """A kubeconfig with one context per entry. The first is the current one."""
    config: Obj = {"apiVersion": "v1", "kind": "Config", "current-context": next(iter(contexts))}
    for name, connection in contexts.items():
        authority = base64.b64encode(connection.ca_pem.encode()).decode()
        for section, entry in (
            ("cluster", {"server": connection.server, "certificate-authority-data": authority}),
            ("user", {"token": connection.token}),
            ("context", {"cluster": name, "user": name, "namespace": namespace}),
        ):
            config.setdefault(f"{section}s", []).append({"name": name, section: entry})
    return yaml.dump(config, Dumper=yaml.CSafeDumper)
