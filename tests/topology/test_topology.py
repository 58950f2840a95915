"""Topology files, and the marker's overrides."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, jobs
from harness.documents import validated
from harness.paths import clusters_folder
from harness.topology.topology import Topology, load_topology


def load(folder, text, **overrides):
    (folder / "mine.yaml").write_text(text)
    return load_topology("mine.yaml", overrides, folders=[folder], source="the marker")


@pytest.mark.parametrize("path", sorted(clusters_folder().glob("*.yaml")), ids=lambda path: path.stem)
def test_bundled_topologies_are_found_by_name(tmp_path, path):
    assert load_topology(path.stem, {}, folders=[tmp_path], source="x").version == 1


def test_overrides_win_over_the_file_and_leave_the_rest(tmp_path):
    topology = load(tmp_path, "workers: 4\nqueue: mine\nworker_lost_timeout: 9\n", workers=["east", "west"])

    assert [each.name for each in topology.clusters] == ["manager", "east", "west"]
    assert (topology.queue, topology.worker_lost_timeout) == ("mine", 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("worker: 3", "worker: is not a known field; did you mean `workers`"),
        ("workers: 0", "workers: give a count, or a list, of 1 to 20"),
        ("workers: [a, a]", "workers: two clusters are named 'a'"),
        ("workers: [{quota: {cpu: lots}}]", r"workers\[0\].quota.cpu: 'lots' is not a quantity; write it like"),
        ("workers: [{qouta: {}}]", r"workers\[0\].qouta: .*did you mean `quota`"),
        ("workers: [Big_One]", r"workers\[0\].name: 'Big_One' is not a usable name"),
        ("worker_lost_timeout: 15m", "worker_lost_timeout: should be a valid number"),
        ("version: 2\nnew_field: 1", "version: this release reads format 1, not 2; upgrade"),
        ("crds: [absent.yaml]", r"crds\[0\]: .*absent.yaml does not exist"),
        ("dispatcher: quick", "dispatcher: use all-at-once or incremental"),
        ("reconcilers: [{name: a}]", r"reconcilers\[0\]: give either `factory`"),
        ("reconcilers: ['no.such:thing']", r"reconcilers\[0\].factory: cannot import 'no.such:thing'"),
        ("reconcilers: [{name: a, command: [x], clusters: far}]", "the reconciler a is for the cluster 'far'"),
        ("workers: [{nodes: [{cuont: 2}]}]", r"workers\[0\].nodes\[0\].cuont: .*did you mean `count`"),
        ("workers: [{nodes: -1}]", r"workers\[0\].nodes\[0\].count: should be greater than or equal to 0"),
        ("workers: [{nodes: [{count: 600}, {count: 600}]}]", r"workers\[0\].nodes: a cluster can have at most 1000"),
        ("manager: {nodes: {capacity: {gpus: 8}}}", r"manager.nodes\[0\].capacity: 'gpus' is no resource; choose"),
        ("manager: {nodes: {capacity: {gpu: 0.5}}}", r"manager.nodes\[0\].capacity: gpu is counted in whole"),
        ("manager: {nodes: {labels: {a b: c}}}", r"manager.nodes\[0\].labels.*'a b' is not a label's key"),
        (
            "manager: {nodes: {labels: {spot: true}}}",
            r"manager.nodes\[0\].labels.spot: True is no text; put it in quotes",
        ),
        ("manager: {nodes: {taints: [{key: a}]}}", r"manager.nodes\[0\].taints\[0\].effect: "),
        ("- workers", "must hold exactly one YAML document"),
    ],
)
def test_a_mistake_is_reported_with_file_field_and_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.yaml: {message}"):
        load(tmp_path, text)


def test_a_mistake_in_an_override_names_the_marker(tmp_path):
    with pytest.raises(InputError, match=r"the marker: wokers: .*did you mean `workers`"):
        load(tmp_path, "version: 1", wokers=3)


def test_an_unknown_topology_lists_the_known_ones(tmp_path):
    with pytest.raises(InputError, match=r"there is no 'huge'; give a path, or one of bare, default"):
        load_topology("huge", {}, folders=[tmp_path], source="the marker")


values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 30) | st.sampled_from(["", "a", "1Gi", "a/b", "all", "~x", ":"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["name", "quota", "command", "factory", "clusters", "nodes", "labels"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)


@given(fields=st.dictionaries(st.sampled_from(sorted(Topology.model_fields)), values, max_size=2))
def test_any_data_is_a_topology_or_an_input_error(fields):
    try:
        outcome = validated(Topology, fields, "mine.yaml", clusters_folder()).version == 1
    except InputError as error:
        outcome = str(error).startswith("mine.yaml: ")
    assert outcome


@pytest.mark.fleet(workers=[{"name": "only", "quota": {"cpu": 7}}], namespace="team", queue="research")
def test_the_fleet_follows_its_topology(fleet):
    job = fleet.submit(jobs.rayjob("train"))

    assert job.wait_running().name == "only"
    assert (job.namespace, job.workload["spec"]["queueName"]) == ("team", "research")
    [group] = fleet.workers[0].get("ClusterQueue", "cluster-queue")["spec"]["resourceGroups"]
    assert {"name": "cpu", "nominalQuota": "7"} in group["flavors"][0]["resources"]
