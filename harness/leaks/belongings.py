"""Recognising what came from a test's fleet."""

from pathlib import PurePath
from typing import Any

from kubernetes.client import ApiClient

from harness.fleet.controllers import Controller
from harness.fleet.faults import ActiveFault
from harness.fleet.fleet import Fleet
from harness.fleet.job import Job
from harness.fleet.rig import Rig
from harness.history.changes import Change
from harness.kube.api import Api
from harness.kube.objects import name_of, uid_of
from harness.runtime.cache import Cache


def client_behind(value: Any) -> Api | None:
    """The client that a request through this object would use."""
    kind = type(value)
    if issubclass(kind, ApiClient):
        guard = getattr(value.rest_client.pool_manager, "_guard", None)
        return getattr(guard, "__self__", None)
    if kind is Cache or kind is Job or kind is Fleet:
        return client_behind(value._client if kind is Cache else value._manager if kind is Job else value.manager)
    return value if issubclass(kind, Api) else None


def rig_behind(client: Any) -> object:
    return getattr(getattr(client, "_surroundings", client), "rig", None) or getattr(client, "_rig", None)


class Belongings:
    def __init__(self) -> None:
        self.rig: Rig | None = None
        self.names: set[str] = set()
        """Of its clusters and objects. Other code may use the same words, so they are a sign and no proof."""
        self.texts: dict[str, str] = {}
        """Strings that only this test can have produced, each with what it is."""
        self.reconcilers: dict[int, tuple[object, str]] = {}

    def take_stock(self, rig: Rig) -> None:
        """Once the rig has closed."""

        def note(event: object) -> None:
            if isinstance(event, Change):
                self.names.add(name_of(event.object))
                self.texts[uid_of(event.object)] = f"the uid of {event.slot.kind} {event.slot.name} on {event.cluster}"

        rig.history.subscribe(note)
        self.names = (self.names | {*rig.planes, *self.texts}) - {"default"}
        for link in rig.switchboard.links:
            self.texts[link.connection.token] = f"{link.client}'s token for {link.cluster}"
        for link, path in rig._kubeconfigs.items():
            self.texts[str(path)] = f"{link.client}'s kubeconfig for {link.cluster}"

    def describe(self, value: Any) -> str | None:
        """What the value is, if it is the test's."""
        kind = type(value)
        if kind is str or issubclass(kind, PurePath):
            return self.texts.get(str(value).removeprefix("Bearer "))
        if id(value) in self.reconcilers:
            return f"the {kind.__name__} of {self.reconcilers[id(value)][1]}"
        if (client := client_behind(value)) and rig_behind(client) is self.rig:
            part = "the cache of " if kind is Cache else "the api_client of " if issubclass(kind, ApiClient) else ""
            return f"{part}{client!r}" if part else repr(value)
        if issubclass(kind, ApiClient):
            token = next(filter(None, map(self.describe, value.configuration.api_key.values())), None)
            return token and f"an ApiClient with {token}"
        if issubclass(kind, Controller | ActiveFault) and rig_behind(value) is self.rig:
            return f"the test's {kind.__name__}"
        if kind is Change:
            return self.describe(uid_of(value.object))
        return "the test's history" if self.rig and value is self.rig.history else None
