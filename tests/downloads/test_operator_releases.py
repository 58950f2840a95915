"""An operator's release: its program, its CRDs, and its webhooks with upstream's patches."""

import subprocess
import sys
import tomllib

import pytest
import yaml

from harness import InfrastructureError, InputError
from harness.downloads.build_info import version_of
from harness.downloads.operator_releases import operator_release
from harness.downloads.operators import runnable
from harness.downloads.releases import kueue_release, this_platform
from harness.kube.manifests import read_objects
from harness.machine.ports import ReservedPort
from harness.paths import clusters_folder
from tests.downloads.mirror import Files, layer, publish
from tests.downloads.stand_ins import FILES, HEAVY, JOBSET, OTHER_PLATFORM, VERSION, crd, program, webhooks
from tests.inner import environment

TAG = "v0.99.0"
MANAGER = program("dep\tgithub.com/kubeflow/trainer/v2\t(devel)\t", f"dep\tsigs.k8s.io/jobset\t{TAG}\th1:a=")
IMAGES = {
    "kuberay": "kuberay/operator",
    "trainer": "kubeflow/trainer/trainer-controller-manager",
    "jobset": "jobset/jobset",
}
RAY = ["rayclusters.ray.io", "rayjobs.ray.io", "rayservices.ray.io"]
TRAINER = [f"{each}.trainer.kubeflow.org" for each in ("clustertrainingruntimes", "trainingruntimes", "trainjobs")]
CRDS = {
    f"/ray-project/kuberay/{TAG}/ray-operator/config/crd/bases": RAY,
    f"/kubeflow/trainer/{TAG}/manifests/base/crds": TRAINER,
}
HOOKS = f"/kubernetes-sigs/jobset/{TAG}/config/components/webhook"
SELECTOR = {"matchLabels": {"watched": "yes"}}
REMEDY = "pass --operator jobset=PATH with --fleet-manifests"


def webhook_files(*kinds):
    patches = {
        f"patches/{kind}.yaml": [
            {"op": "add", "path": "/metadata", "value": {"name": kind.lower()}},
            {"op": "add", "path": "/webhooks/0/objectSelector", "value": SELECTOR},
        ]
        for kind in kinds
    }
    listed = [{"path": f"patches/{kind}.yaml", "target": {"kind": f"{kind}WebhookConfiguration"}} for kind in kinds]
    files = {name: yaml.dump(each) for name, each in (patches | {"kustomization.yaml": {"patches": listed}}).items()}
    return files | {"manifests.yaml": yaml.dump_all(map(webhooks, kinds))}


WEBHOOK_FILES = webhook_files("Mutating", "Validating")


def publish_all(mirror, folder, files):
    for name, text in files.items():
        publish(mirror.files.folder, f"{folder}/{name}", text.encode())


def push(mirror, name, manager=MANAGER, platform=None):
    """Publishes every operator's files too. Gives the layer that has the program."""
    for folder, names in CRDS.items():
        pairs = [each.split(".", 1) for each in names]
        publish_all(mirror, folder, {f"{group}_{each}.yaml": yaml.dump(crd(each, group)) for each, group in pairs})
    for folder in (HOOKS, f"/kubeflow/trainer/{TAG}/manifests/base/webhook"):
        publish_all(mirror, folder, WEBHOOK_FILES)
    platforms = {platform or this_platform(): [layer({"manager": manager})]}
    [image] = mirror.registry.push(IMAGES[name], TAG, platforms).values()
    return image["layers"][0]


def fetch(name="jobset", version=TAG):
    return operator_release(name, version, "--operator")


def objects(release):
    return [each for path in (*release.manifests, *release.borrowed) for each in read_objects(path)]


def selectors(release):
    return [hook["objectSelector"] for each in objects(release) for hook in each.get("webhooks", ())]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kuberay", RAY),
        ("jobset", ["jobsets.jobset.x-k8s.io", "mutating", "validating"]),
        ("trainer", [*TRAINER, "mutating", "validating", "jobsets.jobset.x-k8s.io"]),
    ],
)
def test_a_release_has_its_program_and_what_that_needs_to_start(mirror, name, expected):
    push(mirror, name)

    release = fetch(name, TAG.removeprefix("v"))

    assert release.version == TAG
    assert subprocess.check_output([release.binary]) == b"manager\n"
    assert [each["metadata"]["name"] for each in objects(release)] == expected


@pytest.mark.parametrize("kinds", [("Mutating", "Validating"), ("Validating",)])
def test_the_webhooks_have_the_patches_that_their_kustomization_names(mirror, kinds):
    push(mirror, "jobset")
    publish_all(mirror, HOOKS, webhook_files(*kinds))

    assert selectors(fetch()) == [SELECTOR] * len(kinds)


def test_a_cached_release_needs_no_server_and_no_heavy_import(mirror, monkeypatch):
    push(mirror, "trainer")
    release, closed = fetch("trainer"), ReservedPort()
    for name in ("MKHARNESS_REGISTRY", "MKHARNESS_MIRROR"):
        monkeypatch.setenv(name, closed.url)
    script = f"from harness.downloads.operator_releases import *; print(operator_release('trainer', {TAG!r}, ''))"

    output = subprocess.check_output([sys.executable, "-c", f"{script}; {HEAVY}"], env=environment(), text=True)

    closed.release()
    assert output == f"{release}\nset()\n"


def test_kueue_and_an_operator_share_their_crds(mirror):
    mirror.push_release()
    push(mirror, "jobset")

    assert fetch().manifests[0] in kueue_release(VERSION, "--kueue").operators
    assert mirror.asked_for(JOBSET) == 1


@pytest.mark.parametrize("missing", ["the files", "the image"])
def test_an_unknown_version_is_the_users_mistake(mirror, missing):
    push(mirror, "jobset")
    if missing == "the image":
        publish(mirror.files.folder, JOBSET.replace(TAG, "v9.9.9"), FILES[JOBSET].encode())
        publish_all(mirror, HOOKS.replace(TAG, "v9.9.9"), WEBHOOK_FILES)
    variable = "MKHARNESS_REGISTRY" if missing == "the image" else "MKHARNESS_MIRROR"
    message = rf"(?s)^--operator: JobSet v9\.9\.9 was not found; .*/jobset/releases, .*{REMEDY}.*404.*{variable}"

    with pytest.raises(InputError, match=message):
        fetch(version="v9.9.9")


@pytest.mark.parametrize(
    ("name", "version", "problem"),
    [
        ("mpi-operator", TAG, "'mpi-operator' is not an operator that can be fetched; .* kuberay, trainer, jobset$"),
        ("kuberay", "../main", r"'\.\./main' is not a version; name a release of KubeRay, such as v1\."),
    ],
)
def test_a_wrong_name_or_version_is_refused_before_any_download(mirror, name, version, problem):
    with pytest.raises(InputError, match=f"^--operator: {problem}"):
        fetch(name, version)

    assert mirror.files.requests == []


def test_an_image_for_another_platform_is_refused_and_not_kept(mirror):
    push(mirror, "jobset", platform=OTHER_PLATFORM)

    with pytest.raises(InputError, match=f"^--operator: .* only for {OTHER_PLATFORM}; .*{REMEDY}"):
        fetch()

    push(mirror, "jobset")
    assert fetch().binary.read_bytes() == MANAGER


@pytest.mark.parametrize("line", ["dep\tk8s.io/api\tv0.35.0\t", "dep\tsigs.k8s.io/jobset\tv0.1.0\n=>\t../x\t(devel)\t"])
def test_a_trainer_with_no_released_jobset_is_refused(mirror, line):
    push(mirror, "trainer", program(line))

    with pytest.raises(InputError, match=r"^--operator: this Trainer .*JobSet.* --operator trainer=PATH"):
        fetch("trainer")


@pytest.mark.parametrize("part", ["a layer", JOBSET, "patches/Validating.yaml"], ids=["layer", "CRD", "patch"])
def test_a_download_that_is_cut_leaves_the_cache_sound(mirror, tmp_path, part):
    blob = push(mirror, "jobset")
    server, path = (mirror.blobs, mirror.path_of(blob)) if part == "a layer" else (mirror.files, part)
    server.troubles[path] = Files.cut

    with pytest.raises(InfrastructureError, match=f"^--operator: cannot fetch .* cut short.*{REMEDY}"):
        fetch()

    assert list(tmp_path.glob("cache/releases/**/*.partial")) == []
    server.troubles.clear()
    assert (fetch().binary.read_bytes(), selectors(fetch())) == (MANAGER, [SELECTOR] * 2)


@pytest.mark.parametrize("name", ["manifests.yaml", "kustomization.yaml", "patches/Validating.yaml"])
def test_a_webhook_file_that_is_cut_or_is_another_is_refused_and_not_kept(mirror, name):
    push(mirror, "jobset")
    whole = WEBHOOK_FILES[name]
    # Nothing tells a patch that is cut between its operations from a whole one.
    ends = [end for end in range(len(whole)) if whole[:end].endswith("\n") and not name.startswith("patches")]
    others = ["", "<html>Sign in: here</html>\n", "{", "- 1\n", "- {op: remove, path: /none}\n", FILES[JOBSET]]

    for text in (*(whole[:end] for end in ends), *others):
        publish_all(mirror, HOOKS, {name: text})
        with pytest.raises(InfrastructureError, match=f"webhooks of JobSet .* or is another file .*{REMEDY}"):
            fetch()

    publish_all(mirror, HOOKS, WEBHOOK_FILES)
    assert selectors(fetch()) == [SELECTOR] * 2


def test_a_pinned_webhook_file_with_other_bytes_is_refused(mirror, tmp_path):
    _, hooks = runnable("jobset", "--operator").parts("v0.12.0")
    publish_all(mirror, HOOKS.replace(TAG, "v0.12.0"), WEBHOOK_FILES)

    with pytest.raises(InfrastructureError, match=f"its digest is .*should be sha256:{hooks.files['manifests.yaml']}"):
        hooks.fetch(tmp_path)


def test_a_version_with_pinned_webhooks_has_pinned_crds_too():
    table = tomllib.loads((clusters_folder() / "operators.toml").read_text())
    for entry in (table["Trainer"], table["JobSet"]):
        for tag, digests in entry["webhooks"]["sha256"].items():
            assert tag in entry["sha256"]
            assert [len(bytes.fromhex(each)) for each in digests.values()] == [32] * 4


@pytest.mark.parametrize(
    ("content", "version"),
    [
        (program("mod\tsigs.k8s.io/jobset\tv0.12.0\th1:a=", "dep\tk8s.io/api\tv0.35.0\t"), "v0.12.0"),
        (program("mod\tsigs.k8s.io/jobset\tv0.12.0+dirty\t"), "v0.12.0+dirty"),
        (program("mod\tsigs.k8s.io/jobset\t(devel)\t"), ""),
        (MANAGER, ""),
        (b"#!/bin/sh\nmod\tnot\tgo\n", ""),
        (b"", ""),
    ],
    ids=["released", "changed", "devel", "absent", "script", "empty"],
)
def test_a_programs_version_is_that_of_its_main_module(tmp_path, content, version):
    (tmp_path / "manager").write_bytes(content)

    assert version_of(tmp_path / "manager") == version
