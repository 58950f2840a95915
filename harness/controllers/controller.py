"""One controller, as a test handles it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from harness.controllers.services import ControllerServices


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
        self._history.vocabulary.clients += clients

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

    def __repr__(self) -> str:
        return f"<Controller {self.name} on {', '.join(self._clusters)}>"

    @abstractmethod
    def _launch(self) -> None: ...

    @abstractmethod
    def _wait_ready(self) -> None: ...

    @abstractmethod
    def _halt(self) -> None: ...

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
