"""The bundled canaries, on controllers with and without Kueue's bug. Only the canaries themselves can fail."""

import pytest

from harness import run_canaries


def python(factory):
    return [{"name": kind, "factory": f"gallery.{kind}:{factory}"} for kind in ("trainjob", "rayjob")]


def program(mode):
    kubeconfigs = [f"{{{{ clusters[{number}].kubeconfig }}}}" for number in range(3)]
    return [{"name": "mine", "shared": True, "command": ["{{ python }}", "one_process.py", mode, *kubeconfigs]}]


CONTROLLERS = {
    "python-leaky": python("Leaky"),
    "python-corrected": python("Corrected"),
    "program-leaky": program("leaky"),
    "program-corrected": program("corrected"),
}
pytestmark = [
    pytest.mark.fleet_leaks_allow("*"),
    pytest.mark.parametrize(
        (),
        [
            pytest.param(marks=pytest.mark.fleet("bare", reconcilers=each), id=name)
            for name, each in CONTROLLERS.items()
        ],
    ),
]


def test_trainjob_canary(fleet, attempt):
    run_canaries(fleet, "TrainJob")


def test_rayjob_canary(fleet, attempt):
    run_canaries(fleet, "RayJob")
