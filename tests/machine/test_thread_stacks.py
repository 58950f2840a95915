"""Reading the threads' stacks."""

import subprocess
import sys

# Freeing a thread-local takes the lock that the interpreter holds while it lists the frames.
SCRIPT = """
import gc, threading
from harness.machine.thread_stacks import current_frames

for allocations in range(1, 20):
    gc.collect()
    gc.set_threshold(allocations)
    garbage = [threading.local()]
    garbage.append(garbage)
    del garbage
    assert threading.get_ident() in current_frames()
print(gc.isenabled())
"""


def test_garbage_that_is_due_does_not_deadlock_it():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=60)

    assert done.stdout == "True\n", done.stderr
