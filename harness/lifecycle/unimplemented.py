"""Noticing that a test has asked its system for something that the system does not do."""

from collections.abc import Mapping
from functools import partial

from harness.errors import UnavailableError
from harness.history.changes import Change, Slot
from harness.history.history import History
from harness.history.ordering import Event
from harness.kube import kueue
from harness.kube.objects import Key
from harness.systems.system import System


class Unimplemented:
    """It reads what the clusters store, so it does not matter who wrote an object, or with what."""

    def __init__(self, history: History, systems: Mapping[str, System]) -> None:
        self.error: UnavailableError | None = None
        """About the first such object."""
        self._history, self._systems = history, systems
        self._is_raised = False
        history.subscribe(self._hear)

    def raise_new(self) -> None:
        __tracebackhide__ = True
        if self.error and not self._is_raised:
            self._is_raised = True
            raise self.error

    def _hear(self, event: Event) -> None:
        if self.error or not isinstance(event, Change) or event.deleted:
            return
        if reason := self._systems[event.cluster].cannot_honour(event.object, partial(self._exists, event.cluster)):
            self.error = UnavailableError(reason)

    def _exists(self, cluster: str, key: Key) -> bool:
        return self._history.latest(Slot(cluster, kueue.GROUP, key.kind, key.namespace, key.name)) is not None
