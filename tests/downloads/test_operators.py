"""From a program's build info to its operators' CRDs."""

import hashlib
import tomllib

import pytest

from harness import InfrastructureError, InputError
from harness.downloads.build_info import modules_of
from harness.downloads.operators import Operator, operators_of
from harness.downloads.releases import kueue_release
from harness.paths import clusters_folder
from tests.downloads.mirror import layer, publish
from tests.downloads.stand_ins import FILES, JOBSET, VERSION, program

TRAINER = "dep\tgithub.com/kubeflow/trainer/v2"
RAW = "https://raw.githubusercontent.com"


def operators(tmp_path, *lines):
    (tmp_path / "manager").write_bytes(program(*lines))
    return list(operators_of(modules_of(tmp_path / "manager"), "--kueue"))


@pytest.mark.parametrize(
    ("version", "place", "is_pinned"),
    [
        ("v2.2.1\th1:a=", "kubeflow/trainer/v2.2.1", True),
        ("v2.3.0-rc.1\th1:a=", "kubeflow/trainer/v2.3.0-rc.1", False),
        ("v2.2.1-0.20260515134202-448c432a7073\th1:a=", "kubeflow/trainer/448c432a7073", True),
        ("v2.0.0-20260515134202-0123456789ab\t", "kubeflow/trainer/0123456789ab", False),
        ("v2.3.0-rc.1.0.20260515134202-0123456789ab\t", "kubeflow/trainer/0123456789ab", False),
        ("v2.0.0\n=>\tgithub.com/kubeflow/trainer/v2\tv2.2.1\th1:a=\n", "kubeflow/trainer/v2.2.1", True),
        ("v2.0.0\n=>\tgithub.com/someone/fork/v2\tv2.2.1\th1:a=\n", "someone/fork/v2.2.1", False),
    ],
)
def test_a_modules_version_names_a_tag_or_a_commit(tmp_path, version, place, is_pinned):
    [trainer] = operators(tmp_path, "dep\tk8s.io/api\tv0.1.0\n=>\t../api\t(devel)\t\n", f"{TRAINER}\t{version}")

    assert trainer.url == f"{RAW}/{place}/manifests/base/crds"
    assert [bool(each) for each in trainer.files.values()] == [is_pinned] * 3


@pytest.mark.parametrize("replacement", ["../trainer\t(devel)\t", "git.invalid/trainer/v2\tv2.2.1\th1:a="])
def test_an_operator_from_elsewhere_is_refused(tmp_path, replacement):
    with pytest.raises(InputError, match=r"^--kueue: this Kueue has its Trainer from .*--fleet-manifests"):
        operators(tmp_path, f"{TRAINER}\tv2.2.1\n=>\t{replacement}")


def test_the_table_has_a_digest_for_each_file_of_each_pinned_version():
    for entry in tomllib.loads((clusters_folder() / "operators.toml").read_text()).values():
        for digests in entry["sha256"].values():
            assert [len(bytes.fromhex(each)) for each in digests] == [32] * len(entry["files"])


def test_a_pinned_crd_with_other_bytes_is_refused(mirror):
    mirror.push(layer({"manager": program("dep\tsigs.k8s.io/jobset\tv0.12.0\th1:a=")}))
    publish(mirror.files.folder, JOBSET.replace("v0.99.0", "v0.12.0"), FILES[JOBSET].encode())

    with pytest.raises(InfrastructureError, match=r"JobSet v0\.12\.0 .*its digest is .*should be sha256:d022b876"):
        kueue_release(VERSION, "--kueue")


def test_a_pinned_crd_with_its_bytes_is_taken(mirror, tmp_path):
    folder, _, name = JOBSET.rpartition("/")
    digest = hashlib.sha256(FILES[JOBSET].encode()).hexdigest()

    Operator("JobSet", "v0.99.0", RAW + folder, {name: digest}).fetch(tmp_path)

    assert (tmp_path / name).read_text() == FILES[JOBSET]
