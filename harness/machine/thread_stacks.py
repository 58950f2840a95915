"""Where every thread is."""

import gc
import sys
from types import FrameType


def current_frames() -> dict[int, FrameType]:
    """By thread id. Early releases of Python 3.11 can deadlock if garbage is collected meanwhile (cpython#106883)."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return sys._current_frames()
    finally:
        if collecting:
            gc.enable()
