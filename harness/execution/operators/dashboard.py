"""Ray's dashboard, as far as KubeRay uses it for a RayJob. One answers for all the RayClusters of a cluster."""

import asyncio
import base64
import re
import secrets
import time
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import orjson

from harness.execution.outcomes import Ending, JobOutcomes, Result
from harness.execution.pods.statuses import has_started, running_containers
from harness.history.history import History
from harness.jobs.kinds.rayjob import RAYJOB, RayJob, submission_mode
from harness.kube.objects import Obj, dig, labels_of, name_of
from harness.kube.resources import POD
from harness.links.listener import Listener
from harness.links.loop import LoopThread
from harness.links.wire import Head, Wire, json_head
from harness.machine.ports import LOOPBACK

_ROUTE = re.compile(r"/api/jobs/(?P<id>[^/]*)(?P<stop>/stop)?")
_NOT_FOUND: tuple[int, Obj] = (404, {})


@dataclass
class _Submission:
    """Its times are in milliseconds."""

    started: int
    ended: int = 0
    has_run: bool = False


class Dashboard:
    """KubeRay reaches it as its HTTP proxy, so the Service's name needs no DNS, and tells which RayCluster is meant."""

    def __init__(self, cluster: str, outcomes: JobOutcomes, history: History, loop: LoopThread) -> None:
        self._cluster, self._outcomes, self._history, self._loop = cluster, outcomes, history, loop
        self._submissions: dict[str, _Submission] = {}
        login = f"kuberay:{secrets.token_hex(16)}"  # It keeps the machine's other users out.
        self._authorization = b"Basic " + base64.b64encode(login.encode())
        self._listener = Listener(None, self._handle)
        self.as_proxy = f"http://{login}@{LOOPBACK}:{self._listener.port.number}"
        loop.run(self._listener.listen())

    def close(self) -> None:
        self._loop.call(self._listener.close)

    async def _handle(self, wire: Wire, head: Head, body: bytes) -> None:
        if not secrets.compare_digest(head.header(b"proxy-authorization"), self._authorization):
            raise ConnectionResetError
        await asyncio.to_thread(self._history.catch_up)
        url = urlsplit(head.target.decode())
        service, namespace = str(url.hostname).split(".")[:2]
        everywhere = self._history.objects().items()
        objects = [each for slot, each in everywhere if (slot.cluster, slot.namespace) == (self._cluster, namespace)]
        nodes = [each["spec"]["nodeName"] for each in _pods_behind(service, objects)]
        if all(self._outcomes.has_failed(self._cluster, each) for each in nodes):
            raise ConnectionResetError
        route = _ROUTE.fullmatch(url.path)
        code, answer = self._answer(head.method, route, body, url.netloc, objects) if route else _NOT_FOUND
        wire.send(json_head(code), orjson.dumps(answer))

    def _answer(
        self, method: bytes, route: re.Match[str], body: bytes, address: str, objects: list[Obj]
    ) -> tuple[int, Obj]:
        submits = method == b"POST" and not route["id"]
        job_id = orjson.loads(body)["submission_id"] if submits else unquote(route["id"])
        jobs = [each for each in objects if each["kind"] == RAYJOB.kind]
        wanted = [
            each for each in jobs if (dig(each, "status.dashboardURL"), dig(each, "status.jobId")) == (address, job_id)
        ]
        if not wanted:
            return _NOT_FOUND
        run_id = RayJob().run_id(wanted[0])
        # In InteractiveMode, a job ID is the user's word that they have submitted it.
        if (
            submits
            or submission_mode(wanted[0]) == "InteractiveMode"
            or any(_submits(each, job_id) for each in objects)
        ):
            self._submissions.setdefault(run_id, _Submission(_now()))
        if run_id not in self._submissions:
            return _NOT_FOUND
        if submits:
            return 200, {"job_id": job_id, "submission_id": job_id}
        if route["stop"]:
            self._outcomes.end(run_id, Ending(Result.STOPPED, "Job was intentionally stopped."))
            return 200, {"stopped": True}
        return 200, {"submission_id": job_id, **self._status(run_id)}

    def _status(self, run_id: str) -> Obj:
        submission, ending = self._submissions[run_id], self._outcomes.ending(run_id)
        if ending and ending.result is not Result.SUBMISSION_FAILED:
            submission.ended = submission.ended or _now()
            times = {"start_time": submission.started, "end_time": submission.ended}
            return {"status": ending.result.name, "message": ending.message, **times}
        submission.has_run |= not self._outcomes.is_stalled("submission")
        return {"status": "RUNNING" if submission.has_run else "PENDING", "start_time": submission.started}


def _pods_behind(service: str, objects: list[Obj]) -> list[Obj]:
    """Those that run."""
    services = [each for each in objects if (each["kind"], name_of(each)) == ("Service", service)]
    running = [each for each in objects if each["kind"] == POD.kind and running_containers(each)]
    return [pod for each in services for pod in running if each["spec"]["selector"].items() <= labels_of(pod).items()]


def _submits(pod: Obj, job_id: str) -> bool:
    """Whether it has started a container that was told this ID, in a variable or in its command."""
    containers = dig(pod, "spec.containers", []) if pod["kind"] == POD.kind and has_started(pod) else []
    return any(
        {"name": "RAY_JOB_SUBMISSION_ID", "value": job_id} in dig(each, "env", [])
        or f"--submission-id {job_id} " in " ".join([*dig(each, "command", []), *dig(each, "args", [])])
        for each in containers
    )


def _now() -> int:
    return int(time.time() * 1000)
