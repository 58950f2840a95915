"""An address with its credential, and its form as a kubeconfig."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import yaml

from harness.kube.objects import Obj
from harness.kube.tls import ResumingContext

_INSECURE_CLUSTER_FIELDS = ("insecure-skip-tls-verify", "certificate-authority")
_INSECURE_USER_FIELDS = ("tokenFile", "username", "password", "exec", "auth-provider")


class InsecureKubeconfigError(ValueError):
    """The kubeconfig is unreadable, or could make its reader run a program or read a file."""


@dataclass(frozen=True)
class Connection:
    server: str
    ca_pem: str = field(repr=False)
    token: str = field(repr=False)
    tls: ResumingContext | None = field(default=None, repr=False, compare=False)
    """One that trusts `ca_pem`, if several clients can share it."""

    @classmethod
    def from_kubeconfig(cls, text: str | bytes) -> "Connection":
        """Read the current context, refusing what Kueue refuses."""
        try:
            config = yaml.load(text, yaml.CSafeLoader)
            context = _named(config, "context", config["current-context"])
            cluster = _named(config, "cluster", context["cluster"])
            user = _named(config, "user", context["user"])
            refused = [name for name in _INSECURE_CLUSTER_FIELDS if cluster.get(name)]
            refused += [name for name in _INSECURE_USER_FIELDS if user.get(name)]
            authority = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
            host = urlsplit(cluster["server"]).hostname
        except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError) as error:
            raise InsecureKubeconfigError(f"not a usable kubeconfig ({type(error).__name__})") from None
        if refused:
            raise InsecureKubeconfigError(f"{refused[0]} is not allowed")
        if not host:
            raise InsecureKubeconfigError("the server has no host")
        return cls(cluster["server"], authority, user.get("token", ""))


def _named(config: Obj, section: str, name: str) -> Obj:
    entry: Obj = {each["name"]: each[section] for each in config[f"{section}s"]}[name]
    return entry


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
