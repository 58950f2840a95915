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
    """Return a list with the `Key` of the object's controlling owner, or an empty list if it has none.

    `Watch("Job", owner_key)` reconciles each Job's owner. The key has the object's own namespace.
    """
    owner = controller_of(obj)
    return [Key(owner["kind"], namespace_of(obj), owner["name"])] if owner else []


@dataclass(frozen=True)
class Watch:
    """Asks for a reconcile whenever an object of a kind is added, changed or deleted, and for each at the start."""

    kind: Kind
    """What to follow, in all namespaces: `"RayJob"`, `"rayjobs"`, `"rayjobs.ray.io"` or a `Resource`."""
    keys: Callable[[Obj], Iterable[Key]] = own_key
    """A function from the object to the list of `Key`s to reconcile. By default that is the object's own key."""
    _: KW_ONLY
    client: Client | None = None
    """Watch through this client, such as `client.peer("worker1")`, in place of the reconciler's own."""


class Trigger:
    """Lets any thread ask for a reconcile. Return it from `Reconciler.watches`, among the watches."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Key], None]] = []

    def fire(self, key: Key) -> None:
        """Queue a reconcile of this `Key`, and return at once. It has no effect unless `watches` gave the trigger."""
        for listener in tuple(self._listeners):
            listener(key)

    def subscribe(self, listener: Callable[[Key], None]) -> None:
        """For the harness. Pass each key that is fired to `listener`."""
        self._listeners.append(listener)


@dataclass(frozen=True)
class Admission:
    """One request to a `Webhook`, as its handler is given it."""

    operation: str
    """Such as `CREATE`, `UPDATE` or `DELETE`."""
    object: Obj
    """What is about to be stored, which a mutating handler may edit in place. For a deletion, what is to go."""
    old_object: Obj | None
    """What is stored at present. It is None for a creation."""
    dry_run: bool
    """Whether the client asked that nothing be stored."""


class Denied(Exception):
    """Raise it in a `Webhook`'s handler to refuse the request. The writer gets a 403 with this message."""


@dataclass(frozen=True)
class Webhook:
    """An admission webhook, which a `Reconciler` returns from `webhooks()`.

    ```python
    import pytest

    from harness import ApiError, Denied, Webhook


    class Guard:
        def __init__(self, client):
            self.client = client

        def watches(self):
            return []

        def reconcile(self, key):
            return None

        def webhooks(self):
            return [Webhook("ConfigMap", self.admit, mutating=False)]

        def admit(self, admission):
            if admission.object["metadata"]["name"] == "forbidden":
                raise Denied("choose another name")


    @pytest.mark.fleet("bare", reconcilers=[Guard])
    def test_the_name_is_refused(fleet):
        with pytest.raises(ApiError, match="choose another name"):
            fleet.manager.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "forbidden"}})
    ```

    It fails closed: the write is refused while the controller is down, or if the handler raises.
    """

    kind: Kind
    """Whose writes it sees: `"RayJob"`, `"rayjobs"`, `"rayjobs.ray.io"` or a `Resource`."""
    handler: Callable[[Admission], object]
    """A plain function that is given an `Admission`. It returns None to allow the write, or raises `Denied`.

    The test fails if it returns a result, or makes an edit, that would be ignored. So it does on any other exception,
    except that of a failed request.
    """
    _: KW_ONLY
    mutating: bool = True
    """Whether the handler may edit the object. If false, the webhook only validates."""
    operations: Sequence[str] = ("CREATE",)
    """Which writes it sees, such as `("CREATE", "UPDATE", "DELETE")`."""


class Reconciler(Protocol):
    """What a controller in Python implements. Your class does not need to inherit from this one.

    ```python
    import pytest

    from harness import Watch


    class Greeter:
        def __init__(self, client):
            self.client = client

        def watches(self):
            return [Watch("ConfigMap")]

        def reconcile(self, key):
            if key.name == "hello" and self.client.cache.find("ConfigMap", key.name, key.namespace):
                self.client.patch("ConfigMap", key.name, {"data": {"from": self.client.cluster}}, key.namespace)


    @pytest.mark.fleet("bare", reconcilers=[Greeter])
    def test_it_answers(fleet):
        fleet.manager.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hello"}})
        fleet.manager.wait("ConfigMap", "hello", lambda obj: obj.get("data") == {"from": "manager"})
    ```

    For each test, cluster and restart, the harness calls a factory, usually the class, with a `Client`. A factory may
    return a list of reconcilers, which then share the client and its cache. Keep all state on the instance, since
    global state is reported as a leak.

    Two more methods are optional. `webhooks()` returns a `Webhook` for each admission webhook, and `close()` stops any
    threads that you have started. None of these may be an `async def`, and only `watches`, `webhooks` and a watch's
    `keys` may be generators.
    """

    def watches(self) -> Iterable[Watch | Trigger]:
        """Return a `Watch` for each kind to follow, and any `Trigger`s. It is called once, as the instance starts."""

    def reconcile(self, key: Key, /) -> float | None:
        """Bring one object to its desired state. Return None, or the seconds within which to be called again.

        Calls never overlap. The object may have been deleted. A `RequestError` that escapes means a retry with backoff.
        Any other exception fails the test.
        """


Factory = Callable[[Client], Reconciler | Sequence[Reconciler]]
"""Makes a new reconciler for one test and cluster. Several share the client and its cache, not a thread."""
