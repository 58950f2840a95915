"""`mkharness components`."""

import json

import pytest
import yaml

from harness import jobs
from harness.jobs.registry import built_in_kinds
from harness.kube.objects import clone

RAYJOB = jobs.rayjob("train", workers={"gpu": 2}, requests={"cpu": "1250m", "memory": "3Gi", "gpu": 1})
TEXT = yaml.safe_dump(RAYJOB)
GROUP = "spec.rayClusterSpec.workerGroupSpecs[0]"


def test_json(components):
    assert components(RAYJOB).jobs == [
        {
            "kind": "RayJob",
            "name": "train",
            "components": [
                {"name": "head", "count": 1, "total": {"cpu": "1"}},
                {"name": "gpu", "count": 2, "total": {"cpu": "2500m", "memory": "6Gi", "nvidia.com/gpu": "2"}},
                {"name": "submitter", "count": 1, "total": {"cpu": "500m", "memory": "200Mi"}},
            ],
            "total": {"cpu": "4", "memory": "6344Mi", "nvidia.com/gpu": "2"},
        }
    ]


def test_table(components):
    assert components(RAYJOB, options=()).out.splitlines() == [
        "RayJob train",
        "  component  pods    cpu  memory  nvidia.com/gpu",
        "  head          1      1       -               -",
        "  gpu           2  2500m     6Gi               2",
        "  submitter     1   500m   200Mi               -",
        "  total         4      4  6344Mi               2",
    ]


def test_a_flink_ingress_template_is_no_pod_template(components):
    plain = jobs.flinkdeployment("stream")
    exposed = {**plain, "spec": {**plain["spec"], "ingress": {"template": "{{name}}.example.com"}}}

    assert components(exposed).components == components(plain).components


def test_a_name_cannot_drive_the_terminal(components):
    assert components(jobs.job("a\x1b[2Jb"), options=()).out.startswith(r"'Job a\x1b[2Jb'")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        f"# a comment\n---\n---\n{TEXT}---\n",
        f"replicas: many\n---\njust text\n---\napiVersion: v1\nkind: ConfigMap\n---\n{TEXT}",
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [RAYJOB]}),
        json.dumps([RAYJOB]),
        TEXT.replace("name: train", "name: train\n  labels: {replicas: many}\n  annotations:"),
    ],
    ids=["windows", "utf-16", "empty-documents", "unrelated-documents", "list", "array", "free-form"],
)
def test_files_as_people_save_them(components, saved):
    assert components(saved).jobs == components(RAYJOB).jobs


def test_a_runtime_comes_from_any_file_but_only_from_the_jobs_namespace(components):
    runtimes = [jobs.training_runtime("torch", namespaced=True, nodes=nodes) for nodes in (2, 3)]
    job = jobs.trainjob("x", runtime=runtimes[0])
    for obj, namespace in zip([*runtimes, job], ["ours", "theirs", "ours"], strict=True):
        obj["metadata"]["namespace"] = namespace

    answer = components(job, runtimes)

    assert (answer.components, answer.err) == ({"node": (2, {"cpu": "2"})}, "")
    assert "runtime 'torch' not found (a TrainingRuntime)" in components(job, runtimes[1]).err


def test_a_mistake_in_a_runtime_names_the_runtimes_file(components):
    answer = components(jobs.trainjob("x", runtime="torch"), jobs.training_runtime("torch", requests={"cpu": "two"}))

    assert "0.yaml: TrainJob x: its ClusterTrainingRuntime torch in 1.yaml: spec.template" in answer.err


def test_a_rayjob_on_an_existing_cluster_takes_nothing(components):
    job = {**RAYJOB, "spec": {"clusterSelector": {"ray.io/cluster": "shared"}}}

    assert components(job).components == {}


def test_a_deployment_in_no_queue_is_no_job_and_the_message_says_why(components):
    answer = components(jobs.deployment("serve"))

    assert answer.code == 2
    assert "only with the label kueue.x-k8s.io/queue-name" in answer.err


def test_a_file_with_no_job_is_named(components):
    alone, among_others = components("kind: Service\napiVersion: v1\n"), components(RAYJOB, "")

    assert (alone.code, alone.out) == (2, "")
    assert "0.yaml: holds no job" in alone.err
    assert len(among_others.jobs) == 1
    assert "1.yaml: holds no job" in among_others.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace("3Gi", "3GB"), f"{GROUP}.template.spec.containers[0].resources.requests.memory: '3GB' is not"),
        (TEXT.replace("3Gi", "-3Gi"), "memory: '-3Gi' is negative"),
        (TEXT.replace(" replicas: 2", " replicas: '2'"), f"{GROUP}.replicas: '2' is not a count"),
        (TEXT.replace(" replicas: 2", " replicas: -1"), "-1 is not a count"),
        (TEXT.replace(" replicas: 2", " replicas: .nan"), "JSON has no number .nan"),
        (TEXT.replace("groupName", "name"), f"{GROUP}.groupName: is missing"),
        (TEXT.replace("requests:", "request:"), "resources.request: is not a field here"),
        (TEXT.replace("groupName: gpu", "groupName: head"), "a groupName is used twice, or is `head`"),
        (yaml.safe_dump(jobs.jobset("x", jobs={"a": 1, "A": 1})), "two components are named 'a'"),
        (TEXT.replace("apiVersion: ray.io/v1\n", ""), "RayJob train: has no `apiVersion`; add ray.io/v1"),
        (TEXT.replace("name: train", "title: train"), "metadata.name: is missing"),
        ("a: [", "invalid YAML"),
        (jobs.trainjob("x", runtime="gone"), "TrainJob x: runtime 'gone' not found"),
        (jobs.job("x", spec={"template": {"spec": {"containers": None}}}), "template of main has no spec.containers"),
        (jobs.job("x", spec={"template": {"spec": {"containers": {"name": "a"}}}}), "containers: must be a list"),
        (jobs.jobset("x", jobs={}), "describes no pods"),
        (jobs.jobset("x", jobs={"a": 10**6}, pods=10**6), "the limit is 2147483647"),
        (jobs.tfjob("x", spec={"tfReplicaSpecs": {"Ps": {}}}), "tfReplicaSpecs.Ps: is not a replica type"),
        (jobs.sparkapplication("x", spec={"driver": {"memory": "lots"}}), "spec.driver.memory: 'lots' is not a size"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_mistake_is_named_and_no_figures_are_printed(components, content, message):
    answer = components(content, RAYJOB)

    assert (answer.code, answer.out) == (2, "")
    assert answer.err.startswith("mkharness: 0.yaml: ")
    assert message in answer.err


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_no_wrong_value_anywhere_in_any_kind_ends_in_a_traceback(components):
    spoiled = []
    for kind in built_in_kinds():
        if isinstance(kind, jobs.ReplicaSpecsKind) and kind.name != "MPIJob":
            continue
        job = kind.example("x").manifest
        spoiled += kind.prerequisites(job)
        job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "q"}
        for holder, key in [(job, "metadata"), *places({"metadata": job["metadata"], "spec": job["spec"]})]:
            right = holder[key]
            for holder[key] in (None, "text", -1, [1], {"a": 1}):
                spoiled.append(clone(job))
            holder[key] = right

    answer = components(json.dumps(spoiled))

    assert answer.code == 2
    assert all(line.startswith("mkharness: 0.yaml: ") for line in answer.err.splitlines())
