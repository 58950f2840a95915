"""Whose code is on the calling thread's stack."""

import linecache
import sys
import traceback
from types import FrameType

from harness.controllers import uncaught_exceptions
from harness.leaks.scope import HARNESS, Scope, package_of

# These stand between the user's code and what it calls.
_WRAPPERS = (str(__package__), uncaught_exceptions.__name__)


def users_frame(scope: Scope, *, through_harness: bool = True) -> FrameType | None:
    """The innermost frame of the user's code."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = str(frame.f_globals.get("__name__"))
        if scope.owns(module):
            return frame
        if not through_harness and package_of(module) in (HARNESS, "_pytest") and not module.startswith(_WRAPPERS):
            return None
    return None


def users_line(scope: Scope, *, through_harness: bool = True) -> str | None:
    if not (frame := users_frame(scope, through_harness=through_harness)):
        return None
    file, number = frame.f_code.co_filename, frame.f_lineno
    return f"{file}:{number}: {linecache.getline(file, number).strip()}"


def is_importing() -> bool:
    """What a module does when it is first imported is not the doing of the test that happened to import it."""
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_filename == "<frozen importlib._bootstrap>" for frame, _ in frames)
