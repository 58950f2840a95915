"""Several controllers behind one handle."""

from collections.abc import Sequence

from harness.controllers.controller import Controller


class ControllerGroup(Controller):
    """It is what `operators` names when some are real, so that a test need not know which are."""

    def __init__(self, name: str, members: Sequence[Controller]) -> None:
        super().__init__(members[0]._services, name, members[0]._clusters)
        self._members = members

    @property
    def running(self) -> bool:
        return all(each.running for each in self._members)

    @property
    def log(self) -> str:
        return "".join(each.log for each in self._members)

    def kill(self) -> None:
        self._halt()

    def start(self) -> None:
        self._launch()

    def _launch(self) -> None:
        for each in self._members:
            each.start()

    def _wait_ready(self) -> None:
        """Each member's `start` has."""

    def _halt(self) -> None:
        for each in self._members:
            each.kill()
