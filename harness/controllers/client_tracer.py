"""The seam through which the leak detectors see whose code uses whose client."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from harness.kube.api import Api


class ClientTracer:
    """This one sees nothing. Instances are named like `kueue@manager`; the test's own clients belong to `test`."""

    def acting(self, instance: str) -> AbstractContextManager[object]:
        """Wraps each call into an instance's code: factory, reconcile, webhook, watch and close."""
        return nullcontext()

    def making(self, factory: object) -> None:
        """Sees a factory just before it is called."""

    def made(self, instance: str, reconcilers: Sequence[object]) -> None:
        """Sees what an instance's factory returned."""

    def before_request(self, owner: str, client: Api, cluster: str, method: str, url: str) -> None:
        """Sees each use of a client that was handed to `owner`, even after its test has ended."""
