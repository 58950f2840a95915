"""What a test does to simulated nodes, and to the pods on them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from harness.errors import InputError
from harness.execution.outcomes import Exit, JobOutcomes
from harness.execution.pods.nodes import is_unreachable
from harness.execution.pods.statuses import running_containers
from harness.fleet.with_blocks import Blocks
from harness.history.changes import Slot
from harness.history.waiting import Waiter
from harness.jobs.pods import has_ended
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, is_terminating
from harness.kube.resources import NODE, POD


class Node:
    """A simulated node, as `Cluster.node` returns it."""

    def __init__(self, name: str, cluster: str, outcomes: JobOutcomes, waiter: Waiter, blocks: Blocks) -> None:
        self.name = name
        """Its `metadata.name`, such as `worker1-node1`."""
        self._cluster, self._outcomes, self._waiter, self._blocks = cluster, outcomes, waiter, blocks

    def fail(self) -> AbstractContextManager[None]:
        """Return a `with` block in which the node does not answer. Entering and leaving wait until that shows.

        ```python
        import pytest

        from harness import is_true, jobs


        @pytest.mark.fleet(pods=True)
        def test_a_node_fails(fleet):
            job = fleet.submit(jobs.job("train"))
            worker = job.wait_running()
            with worker.node(job.pods()[0]["spec"]["nodeName"]).fail():
                assert not is_true(job.pods()[0], "Ready")
        ```

        The node is at once as a real one is after its grace period: `Ready` is `Unknown`, and it has the taints
        `node.kubernetes.io/unreachable`. Its pods are not ready, and none of them starts, ends or finishes being
        deleted. Kubernetes evicts each when its toleration of the taint runs out, which by default takes 300 s.
        """
        return self._blocks.add(f"{self._cluster}.node({self.name!r}).fail()", self._failing())

    def __repr__(self) -> str:
        return f"<Node {self.name} of {self._cluster}>"

    @contextmanager
    def _failing(self) -> Iterator[None]:
        __tracebackhide__ = True
        with self._outcomes.fail_node(self._cluster, self.name):
            self._wait("has failed", lambda node: is_unreachable(node) and not self._has_ready_pod())
            yield
        if not self._outcomes.has_failed(self._cluster, self.name):
            self._wait("is back", lambda node: not is_unreachable(node))

    def _wait(self, state: str, shows: Callable[[Obj], bool]) -> None:
        __tracebackhide__ = True
        history, slot = self._waiter.history, Slot(self._cluster, "", NODE.kind, "", self.name)
        history.note("step", f"the node {self.name} {state}", cluster=self._cluster)

        def is_shown() -> bool:
            node = history.latest(slot)
            return node is None or shows(node)

        self._waiter.eventually(is_shown, f"{self._cluster} to show that {self.name} {state}")

    def _has_ready_pod(self) -> bool:
        objects = self._waiter.history.objects().items()
        pods = [each for slot, each in objects if (slot.cluster, slot.kind) == (self._cluster, POD.kind)]
        return any(dig(each, "spec.nodeName") == self.name and is_true(each, "Ready") for each in pods)


def end_pod(slot: Slot, how: Exit, outcomes: JobOutcomes, waiter: Waiter) -> None:
    __tracebackhide__ = True
    history, subject = waiter.history, f"Pod {slot.namespace}/{slot.name} on {slot.cluster}"

    def started() -> Obj:
        pod = history.latest(slot)
        if pod is None or has_ended(pod) or is_terminating(pod):
            raise InputError(subject, "has ended or is being deleted, so nothing would happen; choose one that runs")
        return pod if running_containers(pod) else {}

    pod = waiter.eventually(started, f"{subject} to run, so that it can be ended")
    history.note("step", f"the test ends {subject} with exit code {how.code}", cluster=slot.cluster)
    outcomes.end_containers(pod, [each["name"] for each in running_containers(pod)], how)

    def has_exited() -> bool:
        now = history.latest(slot)
        return now is None or not any(outcomes.exit_of(now, each["name"]) for each in running_containers(now))

    waiter.eventually(has_exited, f"{subject} to show that its containers have exited")
