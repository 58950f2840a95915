"""Where every thread is."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# Without it, one caller could turn the collector on again under another.
_PAUSING = threading.RLock()


def current_frames() -> dict[int, FrameType]:
    """By thread id."""
    with _collector_paused():
        return sys._current_frames()  # noqa: TID251


def stack_of(thread_id: int) -> list[FrameType]:
    """The innermost frame comes first."""
    with _collector_paused():
        frame, stack = current_frames().get(thread_id), []
        while frame:
            stack.append(frame)
            frame = frame.f_back
        return stack


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python 3.11 can deadlock if garbage is collected while it makes another thread's frames (cpython#106883)."""
    with _PAUSING:
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collecting:
                gc.enable()
