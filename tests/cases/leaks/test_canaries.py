"""The bundled canaries, on controllers with and without Kueue's bug. Only the canaries' own assertions can fail."""

import pytest

from suites.canaries import test_own_cluster as canaries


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
    canaries.test_a_trainjob_is_sized_from_its_own_clusters_runtime(fleet, namespaced=True)


def test_rayjob_canary(fleet, attempt):
    canaries.test_an_autoscaling_rayjob_is_sized_from_its_own_clusters_raycluster(fleet)
