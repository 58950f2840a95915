import os
import sys

import pytest
from kubernetes.client import Configuration


def pytest_generate_tests(metafunc):
    if "attempt" in metafunc.fixturenames:
        metafunc.parametrize("attempt", range(int(os.environ.get("LEAK_ROUNDS", "1"))))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Each attempt meets the gallery as a new process would, so that it is caught on its own merits."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "gallery"]:
        del sys.modules[name]
    os.environ.pop("GALLERY_CLUSTER", None)
    Configuration.set_default(None)
