"""The detectors, as a pytest run on real clusters shows them.

LEAK_ROUNDS=20 repeats the gallery and the canaries that many times, in one process and under xdist.
"""

import os
import re
import shutil

import pytest

from tests.inner import CASES, run_pytest

ROUNDS = int(os.environ.get("LEAK_ROUNDS", "1"))
CROSS_WIRED = (
    r"cross-wiring: mine@(\w+), which runs on \1, used the client that was handed to mine@(?!\1)(\w+), and reached \2"
)


def cross_wired(request, line, holder):
    return rf"{CROSS_WIRED}\n.*request: .*{request}.*\n.*made at: .*{line}.*\n.*held by: {re.escape(holder)}\n"


DIAGNOSES = {
    "cached_method": r"gallery.cached_method.Leaky.flavors<functools cache>\S* still holds the Leaky of mine@",
    "class_cache": r"gallery.class_cache.Leaky._cache\['train'\] was added",
    "closure": r"gallery.closure.Leaky.handle<closure last>\S* still holds the uid of ConfigMap train on worker2",
    "current_cluster": r"gallery.current_cluster.cluster was set to 'worker2'",
    "default_argument": r"gallery.default_argument.Leaky.__init__<default handled> went from 0 to \d+ items",
    "default_configuration": r"kubernetes.client.Configuration._default now points at https://127.0.0.1",
    "environment": r"\(env:GALLERY_CLUSTER\) was set at \S+environment.py:\d+: os.environ",
    "heartbeat": r"\(thread:heartbeat\); mine@worker1 started it at \S+heartbeat.py:\d+: threading.Thread",
    "helper_thread": cross_wired(
        "GET /api/v1/secrets", r"helper_thread.py:\d+: clients", "gallery.helper_thread.clients[0]"
    ),
    "pool_task": cross_wired("configmaps, read from its cache", r"pool_task.py:\d+: return", "gallery.pool_task.cache"),
    "rayjob": cross_wired("rayclusters/ray", r"rayjob.py:\d+: return reconciler", "gallery.rayjob.reconciler.client"),
    "singleton": r"mine@worker1 returned the Stamper that it made for mine@manager\n.*: gallery.singleton.instance",
    "trainjob": cross_wired(
        "runtimes/torch", r"trainjob.py:\d+: return reconciler", "gallery.trainjob.reconciler.client"
    ),
    "webhook": cross_wired("resourceflavors", r"webhook.py:\d+: self.api", "gallery.webhook.Leaky.api.api_client"),
}
KEEPER = "test_late_use.py::test_keeps"
LEFT_BEHIND = {
    "test_keeps": [
        f"residue: {KEEPER} left state behind",
        "test_late_use.kept['cluster'] still holds <Cluster worker1>",
        "test_late_use.kept['client'] still holds <Client of stamper@manager for manager>",
        "test_late_use.kept['kubeconfig'] still holds test's kubeconfig for manager",
        "test_late_use.kept['official'] still holds an ApiClient with test's token for manager",
    ],
    "test_keeps_handles": [
        f"test_late_use.kept[{each!r}] still holds" for each in ("fleet", "job", "controller", "history")
    ],
    "test_uses[cluster]": [f"the cluster worker1 belongs to {KEEPER}", "held by: test_late_use.kept['cluster']"],
    "test_uses[client]": [f"stamper@manager's client for manager belongs to {KEEPER}", "kept[what].create(INTRUDER)"],
    "test_uses[kubeconfig]": [f"a kubeconfig for manager belongs to {KEEPER}", "request: POST /apis/kueue"],
    "test_uses_with_no_fleet": [f"the cluster worker1 belongs to {KEEPER}"],
    "test_keeps_what_it_read": [
        "test_data.namespace['metadata']['uid'] still holds the uid of Namespace default on manager",
        "test_data.spec['entrypoint'] still holds data of RayJob",
        "test_data.password still holds data of Secret login",
        "test_data.requests[0] still holds a Request of the test's history",
        "test_data.error.__traceback__",
        "test_data.where was set to 'manager'",
        "test_data.link still holds the test's LinkHandle",
    ],
    "test_keeps_a_model": ["test_data.model", "still holds the uid of ConfigMap stored on manager"],
    "test_leaks_and_expects_to_fail": ["test_data.excused still holds <Cluster manager>"],
    "test_asks_by_name": ["test_data.SEEN went from 0 to 1 items", "(env:BEFORE_THE_FLEET) was set"],
    "test_asks_through_a_fixture": ["test_data.MODES['mode'] was replaced", "(env:AFTER_THE_FLEET) was set"],
    "test_reuses_a_reconciler": [f"returned the Stamper that it made for stamper@manager in {KEEPER}"],
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CASES / "leaks", tmp_path / "cases")


def test_every_leak_is_named_and_nothing_else_is_flagged(folder, subtests):
    run = run_pytest(folder, "-n1", "--fleet-leaks-allow=env:ON_PURPOSE", LEAK_ROUNDS=1)

    cases = dict(run.cases)
    check_gallery(cases, subtests, rounds=1)
    check_canaries(cases, subtests, rounds=1)
    for name in ("test_uses[cluster]", "test_uses[client]", "test_uses[kubeconfig]"):
        assert cases[name].properties["arrived"] == "False"
    for name, expected in LEFT_BEHIND.items():
        with subtests.test(name):
            text = cases.pop(name).text
            assert [each for each in expected if each not in text] == [], text
    assert cases["test_allowed_by_marker"].properties["fleet_waiver"].startswith("leaks in *.DELIBERATE: ")
    assert "fleet_waiver" not in cases["test_innocent"].properties
    assert {"test_innocent", "test_a_reconciler", "test_fixtures[train]", "test_allowed_by_option"} <= cases.keys()
    assert {name: case.text for name, case in cases.items() if case.outcome != "passed"} == {}


@pytest.mark.parametrize("mode", ["warn", "off"])
def test_a_leak_fails_no_test_in_the_other_modes(folder, mode):
    run = run_pytest(folder, "-o", f"fleet_leaks={mode}", "two_clusters.py")

    assert run.exit_code == 0, run.output
    assert run.cases["test_leaks"].properties["fleet_waiver"] == f"leaks: --fleet-leaks={mode}"
    for finding in ("PytestWarning: cross-wiring: ", "gallery.pool_task.cache still holds"):
        assert (finding in run.output) is (mode == "warn")


if ROUNDS > 1:

    @pytest.mark.parametrize("workers", ["-n0", "-n2"])
    @pytest.mark.parametrize("subject", ["gallery", "canaries"])
    def test_every_round_gives_the_same_diagnosis(folder, subtests, subject, workers):
        cases = dict(run_pytest(folder, workers, f"test_{subject}.py").cases)

        (check_gallery if subject == "gallery" else check_canaries)(cases, subtests, rounds=ROUNDS)
        assert cases == {}


def check_gallery(cases, subtests, *, rounds):
    for attempt in range(rounds):
        for exhibit, diagnosis in DIAGNOSES.items():
            leaky, twin = (cases.pop(f"test_exhibit[{attempt}-{exhibit}-{each}]") for each in ("Leaky", "Corrected"))
            with subtests.test(exhibit, attempt=attempt):
                assert leaky.outcome in ("failure", "error")
                assert re.search(diagnosis, leaky.text), leaky.text
                assert twin.outcome == "passed", twin.text


def check_canaries(cases, subtests, *, rounds):
    for attempt in range(rounds):
        for canary, source in (("trainjob", "TrainingRuntime"), ("rayjob", "RayCluster")):
            for language in ("python", "program"):
                name = f"test_{canary}_canary[{attempt}-{language}"
                leaky, twin = (cases.pop(f"{name}-{each}]") for each in ("leaky", "corrected"))
                with subtests.test(f"{canary} canary, {language}", attempt=attempt):
                    assert re.search(rf"on manager has 13 .* as in worker2's {source} canary; .* has 11", leaky.text)
                    assert twin.outcome == "passed", twin.text
