"""What a Python controller implements."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Protocol

from harness.controllers.python.client import Client
from harness.kube.api import Kind
from harness.kube.objects import Key, Obj, controller_of, key_of, namespace_of


def own_key(obj: Obj) -> list[Key]:
    return [key_of(obj)]


def owner_key(obj: Obj) -> list[Key]:
    """The key of the object's controlling owner, if it has one."""
    owner = controller_of(obj)
    return [Key(owner["kind"], namespace_of(obj), owner["name"])] if owner else []


@dataclass(frozen=True)
class Watch:
    """Reconcile `keys(obj)` whenever an object of this kind is added, changed or deleted."""

    kind: Kind
    keys: Callable[[Obj], Iterable[Key]] = own_key
    _: KW_ONLY
    client: Client | None = None
    """Watch through this client, such as `client.peer("worker1")`, in place of the reconciler's own."""


class Trigger:
    """Lets any thread ask for a reconcile. Return it from `watches()`."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Key], None]] = []

    def fire(self, key: Key) -> None:
        for listener in tuple(self._listeners):
            listener(key)

    def subscribe(self, listener: Callable[[Key], None]) -> None:
        self._listeners.append(listener)


@dataclass(frozen=True)
class Admission:
    """One request to a webhook. A mutating handler edits `object` in place."""

    operation: str
    object: Obj
    old_object: Obj | None
    dry_run: bool


class Denied(Exception):
    """Raised by a webhook's handler to refuse the request with this message."""


@dataclass(frozen=True)
class Webhook:
    """An admission webhook. It fails closed."""

    kind: Kind
    handler: Callable[[Admission], object]
    _: KW_ONLY
    mutating: bool = True
    operations: Sequence[str] = ("CREATE",)


class Reconciler(Protocol):
    """It may also define `webhooks() -> Iterable[Webhook]` and `close() -> None`."""

    def watches(self) -> Iterable[Watch | Trigger]: ...

    def reconcile(self, key: Key, /) -> float | None:
        """Bring one object to its desired state; return seconds if it should be looked at again by then.

        Calls never overlap. A failed request that escapes means a retry with backoff. Any other exception
        fails the test.
        """


Factory = Callable[[Client], Reconciler | Sequence[Reconciler]]
"""Makes a new reconciler for one test and cluster. Several share the client and its cache, not a thread."""
