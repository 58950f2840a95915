"""Getting each job to the worker that it is meant for, with the user's dispatcher left as it is."""

import re

from harness.history.changes import Change
from harness.kube import kueue
from harness.kube.conditions import condition
from harness.kube.objects import dig
from harness.links.interceptor import InjectedAnswer, Interceptor
from harness.links.records import Request

_NAME = re.compile(r"\bmkcheck\d+\b")
_UNAVAILABLE = 503


class Steering(Interceptor):
    """To each other worker, the link answers that it cannot take the job's Workload just now."""

    def __init__(self, manager: str) -> None:
        self.refused: dict[str, Request] = {}
        """By job, the last creation of it or of its Workload that a worker turned down."""
        self.out_of_sync: set[str] = set()
        """The jobs whose copy a worker found to differ from its Workload. The manager soon removes both."""
        self._manager = manager
        self._destinations: dict[str, str] = {}

    def name_for(self, destination: str) -> str:
        self._destinations[name := f"mkcheck{len(self._destinations) + 1}"] = destination
        return name

    def hear(self, event: object) -> None:
        if isinstance(event, Change) and dig(condition(event.object, "Finished"), "reason") == "OutOfSync":
            self.out_of_sync.update(_NAME.findall(event.key.name))

    async def before_request(self, request: Request) -> None:
        job = self._job_of(request)
        if job and request.resource == kueue.WORKLOAD.plural and request.cluster != self._destinations[job]:
            raise InjectedAnswer(_UNAVAILABLE)

    async def after_request(self, request: Request) -> None:
        if (job := self._job_of(request)) and request.code in (400, 403, 404, 422):
            self.refused[job] = request

    def _job_of(self, request: Request) -> str:
        is_dispatch = request.client.endswith(f"@{self._manager}") and request.cluster != self._manager
        found = _NAME.search(request.name) if is_dispatch and request.verb == "create" else None
        return found[0] if found and found[0] in self._destinations else ""
