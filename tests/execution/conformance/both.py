"""Plays one scenario on the stand-ins and on the real operators, step by step, and compares them."""

from contextlib import ExitStack, contextmanager

from harness import ApiError, dig
from harness.execution.outcomes import Ending, Result
from harness.jobs.registry import built_in_kinds
from harness.kube.objects import name_of

from .differences import judged
from .observing import disagreements, facts_of, states_of

MESSAGE = "as the test said"


class Both:
    """Each step is taken on both workers. No queue is involved. A step is about the job that was created last."""

    def __init__(self, stand_ins, real, scenario):
        self.fleets = (stand_ins, real)
        self.workers = [each.workers[0] for each in self.fleets]
        self._scenario = scenario
        self._jobs = []

    def create(self, manifest):
        self._jobs.append((manifest["kind"], name_of(manifest)))
        for fleet, worker in zip(self.fleets, self.workers, strict=True):
            fleet.eventually(lambda worker=worker: _is_taken(worker, manifest), what="the webhooks to know its runtime")

    def offer(self, manifest):
        """As `create`, for a job that one side may refuse."""
        self._jobs.append((manifest["kind"], name_of(manifest)))
        for worker in self.workers:
            try:
                worker.create(manifest)
            except ApiError as error:
                if error.code not in (403, 422):
                    raise

    def apply(self, manifest):
        """For an object that is not compared, such as a runtime."""
        for worker in self.workers:
            worker.apply(manifest)

    def edit(self, **spec):
        for worker in self.workers:
            worker.patch(*self._jobs[-1], {"spec": spec})

    def end(self, result=Result.SUCCEEDED, *, child=None):
        """As `Job.succeed` and the like do. `child` names one of its Jobs to end instead."""
        for fleet, worker in zip(self.fleets, self.workers, strict=True):
            job = worker.get("Job", child) if child else worker.get(*self._jobs[-1])
            fleet.history.catch_up()
            fleet._execution.end(worker.name, built_in_kinds().of(job), job, Ending(result, MESSAGE))

    @contextmanager
    def stall(self, step):
        with ExitStack() as stack:
            for fleet in self.fleets:
                stack.enter_context(fleet.stall(step))
            yield

    def wait(self, check, *, of=None, timeout=None):
        """Return both jobs, or both of the object `of`, once each passes `check`."""
        return [worker.wait(*(of or self._jobs[-1]), check, timeout=timeout) for worker in self.workers]

    def wait_for(self, path, value, **options):
        return self.wait(lambda job: dig(job, path) == value, **options)

    def wait_running(self):
        return self.wait(lambda job: built_in_kinds().of(job).is_running(job))

    def wait_finished(self, **options):
        return self.wait(lambda job: built_in_kinds().of(job).outcome(job), **options)

    def wait_gone(self, *key):
        for worker in self.workers:
            worker.wait_gone(*(key or self._jobs[-1]))

    def wait_states(self, *states):
        """Until each has been through exactly these."""
        for fleet in self.fleets:

            def has_passed_them(fleet=fleet):
                assert states_of(_versions(fleet, *self._jobs[-1])) == list(states)

            fleet.eventually(has_passed_them)

    def stay(self, seconds=1):
        """For what is to have no effect: the real operator is given time to act, and takes no job to a new state."""

        def states():
            return [states_of(_versions(fleet, *job)) for fleet in self.fleets for job in self._jobs]

        before = states()
        self.fleets[1].consistently(lambda: states() == before, what="no new state", seconds=seconds)

    def agree(self, *, timeout=None):
        """Wait until every job and its descendants differ only as the table says.

        The real side catches up at its own pace, so call it where the scenario holds both still.
        """

        def differ_only_as_listed():
            complaints = judged(disagreements(*map(self._facts, self.fleets)), self._scenario)
            assert not complaints, "\n".join(["", *complaints])

        self.fleets[1].eventually(differ_only_as_listed, timeout=timeout)

    def _facts(self, fleet):
        facts, cluster = {}, fleet.workers[0].name
        for job in self._jobs:
            if not (versions := _versions(fleet, *job)):
                continue
            present = filter(None, [fleet.workers[0].find(*job)])
            descendants = fleet._execution.families.descendants(cluster, versions[-1])
            facts |= facts_of(versions, [*present, *(each for each in descendants if each["kind"] != "Pod")])
        return facts


def _versions(fleet, kind, name):
    return [each.object for each in fleet.history.changes(kind, name, cluster=fleet.workers[0])]


def _is_taken(worker, manifest):
    """Trainer's webhook reads runtimes from a cache."""
    try:
        return worker.create(manifest)
    except ApiError as error:
        if "must be created before" not in error.message:
            raise
        return None
