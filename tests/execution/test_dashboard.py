"""Ray's dashboard, asked as KubeRay asks it. `conformance/` has it answer the real KubeRay."""

from contextlib import closing
from urllib.parse import urlsplit

import pytest
import urllib3

from harness import is_true, jobs
from harness.execution.operators.dashboard import Dashboard
from harness.execution.outcomes import Ending, Result
from harness.jobs.kinds.rayjob import RayJob
from tests.objects import run_of, thing

pytestmark = pytest.mark.fleet("bare", workers=1, pods=True)
ADDRESS = "ray-head-svc.default.svc.cluster.local:8265"


class Ray:
    """What KubeRay would have made for one RayJob."""

    def __init__(self, fleet, dashboard):
        self.cluster, self.execution = fleet.manager, run_of(fleet).execution
        self.proxy = urlsplit(dashboard.as_proxy)
        service = {"clusterIP": "None", "selector": {"role": "head"}}
        self.cluster.create(thing("Service", "ray-head-svc", spec=service))
        self.head = self.run_pod("head")

    def run_pod(self, role, **container):
        pod = thing("Pod", role, **jobs.pod_template("main", restartPolicy="Never"))
        pod["metadata"]["labels"] = {"role": role}
        pod["spec"]["containers"][0] |= container
        self.cluster.create(pod)
        return self.cluster.wait("Pod", role, lambda obj: is_true(obj, "Ready"))

    def add_job(self, mode):
        self.cluster.create(jobs.rayjob("train", spec={"submissionMode": mode}))
        status = {"jobId": "train-1", "rayClusterName": "ray", "dashboardURL": ADDRESS}
        self.job = self.cluster.patch("RayJob", "train", {"status": status}, subresource="status")

    def ask(self, method="GET", path="train-1", *, login=None, **body):
        headers = urllib3.make_headers(proxy_basic_auth=login or f"{self.proxy.username}:{self.proxy.password}")
        with urllib3.ProxyManager(f"http://127.0.0.1:{self.proxy.port}", proxy_headers=headers, retries=False) as pool:
            answer = pool.request(method, f"http://{ADDRESS}/api/jobs/{path}", json=body or None)
        return answer.json() if answer.status == 200 else answer.status


@pytest.fixture
def ray(fleet):
    run = run_of(fleet)
    with closing(Dashboard("manager", run.execution.outcomes, run.history, run.links.loop)) as dashboard:
        yield Ray(fleet, dashboard)


@pytest.mark.parametrize(
    ("mode", "submit"),
    [
        ("HTTPMode", lambda ray: ray.ask("POST", "", submission_id="train-1")["job_id"]),
        ("K8sJobMode", lambda ray: ray.run_pod("sub", env=[{"name": "RAY_JOB_SUBMISSION_ID", "value": "train-1"}])),
        ("SidecarMode", lambda ray: ray.run_pod("sub", args=["ray job submit --submission-id train-1 -- true"])),
    ],
)
def test_a_job_is_known_once_it_is_submitted(ray, mode, submit):
    ray.add_job(mode)
    ray.run_pod("other", env=[{"name": "RAY_JOB_SUBMISSION_ID", "value": "train-2"}])
    assert ray.ask() == 404

    assert submit(ray)

    assert (ray.ask()["status"], ray.ask(path="train-2")) == ("RUNNING", 404)


def test_the_status_follows_what_the_test_says(fleet, ray):
    ray.add_job("InteractiveMode")
    with fleet.stall("submission"):
        assert ray.ask()["status"] == "PENDING"
    assert ray.ask()["status"] == "RUNNING"
    with fleet.stall("submission"):
        assert ray.ask()["status"] == "RUNNING"

    ray.execution.outcomes.end(RayJob().run_id(ray.job), Ending(Result.FAILED, "out of memory"))

    ended = ray.ask()
    assert (ended["status"], ended["message"]) == ("FAILED", "out of memory")
    assert ended == ray.ask()
    assert ended["end_time"] >= ended["start_time"] > 0


def test_a_job_can_be_stopped(ray):
    ray.add_job("InteractiveMode")

    assert ray.ask("POST", "train-1/stop") == {"stopped": True}

    assert ray.ask()["status"] == "STOPPED"


def test_nothing_answers_without_the_login_or_a_head_that_runs(ray):
    def assert_unanswered(**options):
        with pytest.raises(urllib3.exceptions.HTTPError):
            ray.ask(**options)

    ray.add_job("InteractiveMode")

    assert_unanswered(login="kuberay:guess")
    with ray.cluster.node(ray.head["spec"]["nodeName"]).fail():
        assert_unanswered()
    assert ray.ask()["status"] == "RUNNING"
    ray.cluster.end_pod(ray.head, exit_code=137)
    assert_unanswered()
