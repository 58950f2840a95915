"""Asking Linux to let each of a fleet's threads finish its step before the next one runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def batch_scheduling() -> Iterator[None]:
    """For the calling thread, and the threads and programs that it starts meanwhile. Priorities stay as they are.

    A write wakes a dozen threads. By default each takes the core from its waker, often only to wait for the GIL.
    """
    with ExitStack() as undo:
        # A sandbox may refuse it, which costs only time.
        with suppress(OSError):
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
