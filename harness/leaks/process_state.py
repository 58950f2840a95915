"""What a test has left in the process itself: its environment, and the kubernetes client's defaults."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kubernetes.client import ApiClient, Configuration

from harness.leaks.findings import Finding
from harness.leaks.scope import Scope
from harness.leaks.stack import is_importing, users_line


class ProcessState:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._touched: dict[str, str] = {}
        """The variables that the user's code has written, each with the last line that did."""
        self._environment: dict[str, str | None] = dict(os.environ)
        self._defaults = _client_defaults()

    @contextmanager
    def excusing(self) -> Iterator[None]:
        environment, defaults = dict(os.environ), _client_defaults()
        try:
            yield
        finally:
            self._environment |= {name: os.environ.get(name) for name, _ in environment.items() ^ os.environ.items()}
            self._defaults |= {name: now for name, now in _client_defaults().items() if now != defaults[name]}

    def wrappers(self) -> list[tuple[object, str, object]]:
        """`os.environ` writes through these. What pytest, its plugins and imports set is not the test's."""

        def noting(write: Callable[..., None]) -> Callable[..., None]:
            def wrapper(name: bytes, *value: bytes) -> None:
                if (line := users_line(self._scope)) and not is_importing():
                    self._touched[os.fsdecode(name)] = line
                write(name, *value)

            return wrapper

        return [(os, "putenv", noting(os.putenv)), (os, "unsetenv", noting(os.unsetenv))]

    def residue(self) -> Iterator[Finding]:
        # `mock.patch.dict(os.environ)` writes every variable back, even the one that pytest keeps changing.
        self._touched.pop("PYTEST_CURRENT_TEST", None)
        for name, line in sorted(self._touched.items()):
            if self._environment.get(name) != os.environ.get(name):
                # Never the value, which may be a secret.
                how = "set" if self._environment.get(name) is None else "changed" if name in os.environ else "removed"
                yield Finding(f"an environment variable (env:{name}) was {how} at {line}", [f"env:{name}"])
        for name, now in _client_defaults().items():
            if now != self._defaults[name]:
                path = f"kubernetes.client.{name}._default"
                remedy = "load_kube_config() and set_default() change it for the whole process"
                yield Finding(f"{path} now points at {now[0]}; {remedy}", [path])


def _client_defaults() -> dict[str, tuple[object, ...]]:
    """By content, since merely asking for the default configuration stores a blank one."""
    client = ApiClient._default
    return {
        "Configuration": _summary(Configuration._default),
        "ApiClient": _summary(client.configuration if client else None),
    }


def _summary(configuration: Configuration | None) -> tuple[object, ...]:
    if configuration is None:
        return ("", {}, None, True)
    return (configuration.host, dict(configuration.api_key), configuration.cert_file, configuration.verify_ssl)
