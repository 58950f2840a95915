"""A name means the same to faults, queries, lookups and helpers, and one that can mean nothing is an error."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, State, condition, dig, is_true, jobs, set_condition
from harness.kube.resources import CONFIG_MAP
from harness.kube.spelling import slip_of
from tests.objects import Copier, config_map, wait_copied

bare = pytest.mark.fleet("bare", workers=1)


@pytest.fixture
def copier(fleet):
    controller = fleet.manager.start(Copier)
    fleet.manager.create(config_map("note", **{"in": "1"}))
    wait_copied(fleet.manager, "note", "1")
    return controller


@bare
def test_every_spelling_of_a_name_selects_the_same(fleet, copier):
    manager, history = fleet.manager, fleet.history
    kinds = ["ConfigMap", "configmap", "configmaps", CONFIG_MAP]
    spellings = {
        "resource": [*kinds, "config*", "Secret|ConfigMap"],
        "cluster": [manager, "manager", "man*", "worker1|manager"],
        "client": [copier, "copier", "copier@manager", "*@manager", "*"],
        "verb": ["update", "write", "create|update"],
        "name": ["note", "no*"],
    }
    plain = {name: values[0] for name, values in spellings.items()}
    [write] = history.requests(**plain)

    for name, values in spellings.items():
        for value in values:
            assert history.requests(**plain | {name: value}) == [write], (name, value)
    for kind in kinds:
        assert len(history.changes(kind, "note", cluster=manager, namespace="default")) == 2
        assert manager.find(kind, "note")
    pairs = [(field, value) for field, values in spellings.items() for value in values]
    for number, (name, value) in enumerate(pairs):
        with fleet.inject("hold-response", **plain | {name: value}) as fault:
            manager.patch("ConfigMap", "note", {"data": {"in": f"edit {number}"}})
            fault.wait_hit()
        wait_copied(manager, "note", f"edit {number}")


@bare
def test_a_name_that_can_mean_nothing_is_an_error_that_suggests_the_right_one(fleet, copier):
    manager, history = fleet.manager, fleet.history
    in_a_selector = [
        ("resource", "confgmaps", "'configmaps'"),
        ("resource", "secrets|ConfgMap", "'configmap"),
        ("resource", "rayjobs/status", "subresource='status'"),
        ("cluster", "worker2", "'worker1'"),
        ("cluster", "wrk*", "manager, worker1"),
        ("client", "copeir", "'copier'"),
        ("client", "copier@manger", "'manager'"),
        ("client", "test@manager", "there is no client"),
        ("verb", "PUT", "'update'"),
        ("verb", "get|wrte", "'write'"),
        ("subresource", "Status", "'status'"),
        ("name", "default/note", "'note'"),
    ]
    mistakes = [
        *((lambda n=name, v=value: history.requests(**{n: v}), said) for name, value, said in in_a_selector),
        *((lambda n=name, v=value: fleet.inject("hold", **{n: v}), said) for name, value, said in in_a_selector),
        (lambda: history.requests(kind="ConfigMap"), "'resource'"),
        (lambda: history.requests(code="409"), "no number"),
        (lambda: history.requests(client=manager), "is a Cluster"),
        (lambda: history.requests(cluster=fleet.workers), "put | between"),
        (lambda: history.requests(namespace="defualt"), "'default'"),
        (lambda: history.deliveries(type="deleted"), "'DELETED'"),
        (lambda: history.deliveries(verb="watch"), "no filter 'verb'"),
        (lambda: history.notes(topic="faults"), "'fault'"),
        (lambda: history.changes("ConfigMaap"), "'configmap"),
        (lambda: history.changes("ConfigMap", config_map("note")), "is a dict"),
        (lambda: fleet.inject("hold", after=State(kind="ConfigMaap")), "'configmap"),
        (lambda: fleet.inject("hold", until=State(kind="Workload", condition="admitted")), "'Admitted'"),
        (lambda: fleet.link("wroker1"), "'worker1'"),
        (lambda: fleet.cluster("Manager"), "'manager'"),
        (lambda: fleet.stall("start"), "'startup'"),
        (lambda: manager.find("ConfgMap", "note"), "'configmap"),
        (lambda: manager.find("ConfigMap", "Note"), "'note'"),
        (lambda: manager.find("ConfigMap", "note", "defualt"), "'default'"),
        (lambda: manager.find(jobs.Resource("acme.example/v1", "Widget", "widgets"), "a"), "no kind"),
        (lambda: manager.wait_gone("ConfigMap", "default/note"), "'note'"),
        (lambda: manager.list("ConfigMap", manager), "is a Cluster"),
        (lambda: copier.reconcilers[0].client.delete("ConfigMap", ""), "every ConfigMap"),
        (lambda: manager.controller("copeir"), "'copier'"),
    ]

    for mistake, said in mistakes:
        with pytest.raises(InputError, match=f"(?i){re.escape(said)}"):
            mistake()


@bare
def test_a_well_spelt_name_of_nothing_gives_nothing(fleet):
    history = fleet.history

    assert history.requests(client="later", resource="Secret", verb="delete", namespace="team-a", name="x") == []
    assert history.changes("VolcanoJob") == history.changes("ClusterRole", "Reader_1") == []
    assert fleet.manager.find("ClusterRole", "system:Reader") is None
    assert fleet.manager.list("ConfigMap", "default2") == []
    fleet.manager.start(Copier, name="later")


def test_a_job_takes_a_cluster_or_its_name(fleet):
    job = fleet.submit(jobs.job("train"))
    worker = job.wait_running()

    assert job.is_running_on(worker.name)
    assert fleet.history.changes("jobs.batch")
    assert not fleet.history.changes("VolcanoJob")
    with pytest.raises(InputError, match="write on="):
        job.succeed(worker)
    with pytest.raises(InputError, match="'cpu'"):
        worker.set_quota(cpus=0)


WORKLOAD = {
    "apiVersion": "kueue.x-k8s.io/v1beta2",
    "kind": "Workload",
    "metadata": {"labels": {"kueue.x-k8s.io/queue-name": "q", "colour": "red"}},
    "status": {"clusterName": "east", "conditions": [{"type": "Admitted", "status": "True"}]},
}


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("metadata.labels.kueue.x-k8s.io/queue-name", "q"),
        ("status.conditions.-1.type", "Admitted"),
        ("status.conditions.1.type", None),
        ("status.clusterNames", None),
        ("metadata.labels.color", None),
        ("spec.active", None),
    ],
)
def test_dig_gives_what_is_there(path, value):
    assert dig(WORKLOAD, path) == value


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: dig(WORKLOAD, "stauts.clusterName"), "'status'"),
        (lambda: dig(WORKLOAD, "status.cluster_name"), "'clusterName'"),
        (lambda: dig(WORKLOAD, ".status.conditions[0]"), "'status.conditions.0'"),
        (lambda: dig(WORKLOAD, "status/clusterName"), "'status.clusterName'"),
        (lambda: dig(WORKLOAD, "status.conditions.Admitted"), "give an index"),
        (lambda: dig([WORKLOAD], "status"), "give an index"),
        (lambda: dig("train", "status"), "is a str"),
        (lambda: is_true(WORKLOAD, "admitted"), "'Admitted'"),
        (lambda: is_true(None, "Evcted"), "'Evicted'"),
        (lambda: is_true({"kind": "Job"}, "Completed"), "'Complete'"),
        (lambda: is_true(WORKLOAD["status"], "Admitted"), "the whole object"),
        (lambda: condition([WORKLOAD], "Admitted"), "is a list"),
        (lambda: set_condition({}, "Ready", None, "Why"), "True or False"),
    ],
)
def test_a_helper_refuses_what_it_could_only_deny(call, said):
    with pytest.raises(InputError, match=re.escape(said)):
        call()


def test_a_condition_of_a_controllers_own_is_merely_absent():
    assert is_true(WORKLOAD, "Admitted")
    assert not is_true(WORKLOAD, "Evicted")
    assert not is_true(WORKLOAD, "example.com/Billed")


@given(word=st.text("abcdefgh", min_size=6, max_size=12), place=st.integers(0, 4), number=st.integers(0, 99))
def test_a_lost_letter_is_a_slip_and_a_number_is_not(word, place, number):
    assert slip_of(word[:place] + word[place + 1 :], [word]) == word
    assert slip_of(f"{word}{number}", [word, f"{word}{number + 1}"]) is None
