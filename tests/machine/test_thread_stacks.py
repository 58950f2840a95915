"""Reading the threads' stacks."""

import subprocess
import sys

import pytest

# Freeing a thread-local takes the lock that the interpreter holds while it lists the frames.
SCRIPT = """
import gc, threading
from pathlib import Path
from harness.bundles.sources import LineFollower
from harness.machine.thread_stacks import current_frames

follower = LineFollower(Path("test_it.py"), Path.cwd(), print)
for allocations in range(1, 20):
    gc.collect()
    gc.set_threshold(allocations)
    garbage = [threading.local()]
    garbage.append(garbage)
    del garbage
    {look}
print(gc.isenabled())
"""


@pytest.mark.parametrize("look", ["assert threading.get_ident() in current_frames()", "follower.look()"])
def test_garbage_that_is_due_does_not_deadlock_it(look):
    done = subprocess.run([sys.executable, "-c", SCRIPT.format(look=look)], capture_output=True, text=True, timeout=60)

    assert done.stdout == "True\n", done.stderr
