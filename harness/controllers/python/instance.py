"""One life of a Python controller: from its factory's call to its stop."""

import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from harness.controllers.python.client import Client
from harness.controllers.python.context import ControllerContext
from harness.controllers.python.queue import WorkQueue
from harness.controllers.python.reconciler import Factory, Reconciler, Trigger, Watch, Webhook
from harness.errors import WrongTypeError
from harness.history.checks.laziness import refuse_lazy_function, refuse_lazy_result
from harness.kube.api import FAILED_REQUESTS
from harness.kube.errors import ClientClosedError
from harness.kube.informer import Informer
from harness.kube.objects import Key, Obj
from harness.machine.thread_stacks import current_frames

STOP_TIMEOUT = 10.0


class Instance:
    def __init__(self, factory: Factory, cluster: str, context: ControllerContext) -> None:
        self.context = context
        self.client = Client(cluster, context.reach(cluster), context)
        self.reconcilers: Sequence[Reconciler] = ()
        self.webhooks: list[Webhook] = []
        self.retrying: dict[Key, str] = {}
        """The keys whose last reconcile failed, with the error."""
        self.stopping = False
        self._factory = factory
        self._informers: list[Informer] = []
        self._queues: list[WorkQueue] = []
        self._threads: list[threading.Thread] = []

    def wait_synced(self, timeout: float) -> bool:
        return all(informer.wait_synced(timeout) for informer in self._informers)

    def is_at_work(self, within: float) -> bool:
        return any(queue.has_work(within) for queue in self._queues)

    def start(self) -> None:
        refuse_lazy_function(self._factory, f"the factory of {self.context.name}")
        with self.context.acting():
            made = self._factory(self.client)
            reconcilers = made if isinstance(made, Sequence) else [made]
            if not reconcilers:
                _check_protocol(self._factory, made)
            for reconciler in reconcilers:
                _check_protocol(self._factory, reconciler)
            self.reconcilers = reconcilers
            for reconciler in reconcilers:
                self._queues.append(queue := WorkQueue())
                for source in reconciler.watches():
                    self._connect(source, queue)
                self.webhooks += getattr(reconciler, "webhooks", list)()
            for webhook in self.webhooks:
                refuse_lazy_function(webhook.handler, f"the handler of {self.context.name}'s webhook")
        for reconciler, queue in zip(self.reconcilers, self._queues, strict=True):
            name = f"mkharness {self.context.name} runs {type(reconciler).__name__}"
            thread = threading.Thread(target=self._work, args=(reconciler, queue), name=name, daemon=True)
            self._threads.append(thread)
            thread.start()

    def interrupt(self) -> None:
        """From here on the instance can start no request. One under way ends when its link is reset."""
        self.stopping = True
        for queue in self._queues:
            queue.stop()
        self.client.close()

    def join(self) -> None:
        """Wait for the threads after `interrupt`, then let the reconcilers close."""
        deadline = time.monotonic() + STOP_TIMEOUT
        for thread in [*self._threads, *self.client.threads()]:
            thread.join(max(0.0, deadline - time.monotonic()))
            if frame := current_frames().get(thread.ident or 0) if thread.is_alive() else None:
                stack = "".join(traceback.format_stack(frame))
                hang = TimeoutError(f"its thread did not stop within {STOP_TIMEOUT:g} s, and is at:\n{stack}")
                self.context.fail("stopping", hang)
        for reconciler in self.reconcilers:
            try:
                with self.context.acting():
                    refuse_lazy_result(getattr(reconciler, "close", list)(), "close()")
            except (Exception, SystemExit) as error:
                self.context.fail("closing", error)

    def _connect(self, source: Watch | Trigger, queue: WorkQueue) -> None:
        if isinstance(source, Trigger):
            source.subscribe(queue.add)
            return
        informer = (source.client or self.client).cache.informer(source.kind)
        informer.on_change(partial(_enqueue, queue, source.keys))
        self._informers.append(informer)

    def _work(self, reconciler: Reconciler, queue: WorkQueue) -> None:
        for informer in self._informers:
            informer.wait_synced()
        while (key := queue.get()) is not None:
            try:
                with self.context.acting():
                    again_after = reconciler.reconcile(key)
                if again_after is not None:
                    queue.add_after(key, _as_delay(again_after))
            except FAILED_REQUESTS as error:
                self.retrying[key] = str(error)
                queue.retry(key)
            # pytest.fail() and sys.exit() are no Exception, and would end this thread unnoticed.
            except BaseException as error:
                if not (self.stopping and isinstance(error, ClientClosedError)):
                    self.context.fail(f"reconciling {key}", error)
            else:
                self.retrying.pop(key, None)
                queue.forget(key)


def _enqueue(queue: WorkQueue, keys: Callable[[Obj], Iterable[Key]], obj: Obj) -> None:
    if isinstance(found := keys(obj), Key | str):
        raise WrongTypeError("a Watch's keys", f"it gave {found!r} by itself; give a list of keys")
    for key in found:
        queue.add(key)


def _as_delay(result: object) -> float:
    refuse_lazy_result(result, "reconcile()")
    if isinstance(result, bool) or not isinstance(result, int | float):
        remedy = "return None, or seconds to be called again by then, and raise to fail the test"
        raise WrongTypeError("reconcile()", f"it returned {result!r:.80}, which would be ignored; {remedy}")
    return result


def _check_protocol(factory: Factory, made: object) -> None:
    for method in ("watches", "reconcile"):
        if not callable(getattr(made, method, None)):
            name = getattr(factory, "__qualname__", repr(factory))
            raise TypeError(f"the factory {name} returned {made!r}, which has no {method}() method")
    for method in ("reconcile", "close"):
        refuse_lazy_function(getattr(made, method, list), f"{type(made).__name__}.{method}")
