"""The seam between a running controller and the test that it runs in."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from harness.kube.api import Api
from harness.kube.connection import Connection
from harness.kube.resources import Catalog, Resource


class ControllerContext(Protocol):
    """What one running instance of a controller needs from its test."""

    @property
    def name(self) -> str:
        """The instance's name, such as `kueue@manager`."""

    @property
    def built_in(self) -> bool:
        """Like the controllers that they stand for, built-in ones may write fields that an older CRD lacks."""

    @property
    def cluster_names(self) -> Sequence[str]: ...

    @property
    def namespace(self) -> str: ...

    def reach(self, cluster: str) -> Connection:
        """The instance's own link to a cluster."""

    def cluster_at(self, server: str) -> str | None: ...

    def catalog(self, cluster: str) -> Catalog | None: ...

    def defer_watch(self, cluster: str, resource: Resource, start: Callable[[int], None]) -> bool:
        """Arrange for `start(revision)` at the resource's first object, or return False to watch now."""

    def acting(self) -> AbstractContextManager[object]:
        """Wraps every call into the instance's own code."""

    def before_request(self, client: Api, cluster: str, method: str, url: str) -> None:
        """Sees each use of one of the instance's clients. A read from its cache has the method `CACHE`."""

    def fail(self, doing: str, error: BaseException) -> None:
        """Fail the test with an exception that the instance raised."""
