"""One controller, as a test handles it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from typing import Any

from harness.controllers.metrics import Sample
from harness.controllers.services import ControllerServices
from harness.errors import InputError, UnavailableError
from harness.topology.topology import SYSTEM_NAME


class Controller(ABC):
    """A running controller, Python or executable, as `Cluster.controller` and `Cluster.start` return it.

    ```python
    kueue = fleet.manager.controller()
    job = fleet.submit(jobs.job("train"))
    worker = job.wait_running()
    kueue.kill()
    job.succeed()
    worker.wait("Job", "train", lambda copy: is_true(copy, "Complete"))
    kueue.start()
    job.wait_finished()
    ```

    It keeps its links and addresses when it restarts. Faults and history queries take one as a `client`.
    """

    def __init__(self, services: ControllerServices, name: str, clusters: Sequence[str]) -> None:
        self.name = name
        """What faults, logs and the history call it, such as `kueue`. As a client it is `name@cluster`."""
        self._services = services
        self._history = services.waiter.history
        self._clusters = clusters
        self._lock = threading.RLock()
        clients = [f"{name}@{cluster}" for cluster in clusters]
        self._as_client = "|".join(clients)
        self._history.vocabulary.clients += [each for each in clients if each not in self._history.vocabulary.clients]

    @property
    @abstractmethod
    def running(self) -> bool:
        """False from `kill`, or from a `crash` fault, until it is started again."""

    @property
    def reconcilers(self) -> Sequence[Any]:
        """For the harness. What a Python controller's factory returned. Empty for an executable."""
        return ()

    @property
    def log(self) -> str:
        """An executable's output so far, over all its restarts. It is empty for a Python controller."""
        return ""

    def kill(self) -> None:
        """End it at once, as a crash would: it loses its memory, and its webhooks fail. A second kill does nothing."""
        with self._lock:
            if self.running:
                self._note("killed")
                self._halt()

    def start(self) -> None:
        """Run a new instance after `kill`, and wait until it is ready. One that is running is only waited for."""
        with self._lock:
            if not self.running:
                self._note("restarted")
                self._launch()
        self._wait_ready()

    def restart(self) -> None:
        """Call `kill` and then `start`, so that a new instance is ready on return."""
        self.kill()
        self.start()

    def metrics(self) -> list[Sample]:
        """Return a `Sample` for each line that Kueue's Prometheus endpoint has now.

        ```python
        fleet.submit(jobs.job("train")).wait_running()
        samples = fleet.manager.controller().metrics()
        assert [each.value for each in samples if each.name == "kueue_admitted_workloads_total"] == [1]
        ```

        The test is skipped on the reference, which has no metrics. Any other controller raises `InputError`.
        """
        if self.name == SYSTEM_NAME:
            raise UnavailableError("needs Kueue's metrics, which the reference does not have; pass --kueue VERSION")
        raise InputError(
            f"the controller {self.name}", f"has no metrics that the harness knows; only {SYSTEM_NAME} has"
        )

    def upgrade(
        self,
        *,
        kueue: str | None = None,
        binary: str | PathLike[str] | None = None,
        manifests: str | PathLike[str] | Sequence[Any] = (),
    ) -> None:
        """Replace this cluster's running Kueue, with its CRDs, webhooks and roles, and return once the new one serves.

        Give a release such as `kueue="v0.19.2"`, or a `binary` and its `manifests`. With no argument it is the Kueue of
        the command line. Jobs, queues and the operators' CRDs stay. If the cluster's `apply` installs Kueue,
        `manifests` are the entries for the new install.

        The test is skipped on the reference. Raises `InputError` for any other controller, and if nothing would change.
        """
        __tracebackhide__ = True
        if self.name != SYSTEM_NAME:
            raise InputError(f"the controller {self.name}", f"cannot be upgraded; only {SYSTEM_NAME} can")
        listed = [manifests] if isinstance(manifests, str | PathLike | dict) else manifests
        self._services.upgrade(self._clusters[0], kueue, binary, listed)

    def __repr__(self) -> str:
        return f"<Controller {self.name} on {', '.join(self._clusters)}>"

    @abstractmethod
    def _launch(self) -> None: ...

    @abstractmethod
    def _wait_ready(self) -> None: ...

    @abstractmethod
    def _halt(self) -> None: ...

    def _shown_log(self) -> str:
        return self._services.scrubber.text(self.log)

    def _close(self) -> None:
        with self._lock:
            if self.running:
                self._halt()

    def _drop_connections(self) -> None:
        for cluster in self._clusters:
            self._services.links.drop_connections(f"{self.name}@{cluster}")

    def _note(self, what: str) -> None:
        for cluster in self._clusters:
            client = f"{self.name}@{cluster}"
            self._history.note("controller", f"{client} {what}", cluster=cluster, client=client)
