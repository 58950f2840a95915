"""A worker is connected step by step, through a kubeconfig in a Secret or in a file."""

import pytest

from harness import ApiError, jobs

from ..outages.test_kubeconfigs import current, edited, kueues_namespace, stored
from ..support import nominated, wait_until_refused_by
from .wiring import CHECK_IS_ACTIVE, CONNECTED, add_check, add_cluster, add_config, repoint, wait_until_shown

pytestmark = pytest.mark.fleet(kinds=["Job"])
PERMITTED = "/etc/multikueue/kubeconfigs"


def source(type, location):
    return {"kubeConfig": {"locationType": type, "location": str(location)}}


def place(fleet, folder, type):
    """Where a kubeconfig is to be, and a function that puts one there."""
    if type == "Path":
        return folder / "extra-kubeconfig", (folder / "extra-kubeconfig").write_text
    metadata = {"name": "extra-kubeconfig", "namespace": kueues_namespace(fleet, fleet.workers[0])}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
    return metadata["name"], lambda text: fleet.manager.apply({**secret, "stringData": {"kubeconfig": text}})


def naming_a_file(fleet, folder, section, field):
    (file := folder / "empty").touch()
    return edited(stored(fleet, fleet.workers[0]), current(section, {field: str(file)}))


@pytest.mark.parametrize("type", ["Secret", "Path"])
def test_the_check_says_what_is_missing_until_its_worker_is_connected(fleet, tmp_path, type):
    location, write = place(fleet, tmp_path, type)

    add_check(fleet, "extra")
    wait_until_shown(fleet, "AdmissionCheck", "extra", "False BadConfig", "Cannot load")

    add_config(fleet, "extra", "east")
    wait_until_shown(fleet, "AdmissionCheck", "extra", "False NoUsableClusters: Missing clusters: [east]")

    add_cluster(fleet, "east", source(type, location))
    wait_until_shown(fleet, "MultiKueueCluster", "east", "False BadKubeConfig", str(location))
    wait_until_shown(fleet, "AdmissionCheck", "extra", "False NoUsableClusters: Inactive clusters: [east]")

    write(stored(fleet, fleet.workers[0]))
    wait_until_shown(fleet, "MultiKueueCluster", "east", CONNECTED)
    wait_until_shown(fleet, "AdmissionCheck", "extra", CHECK_IS_ACTIVE)


def test_a_config_that_names_a_cluster_twice_is_refused(fleet):
    with pytest.raises(ApiError, match="must be unique"):
        add_config(fleet, "extra", "east", "west", "east")


@pytest.mark.parametrize(
    ("type", "section", "field"),
    [("Secret", "cluster", "certificate-authority"), ("Path", "user", "tokenFile")],
    ids=["authority-in-a-secret", "token-in-a-file"],
)
def test_a_kubeconfig_that_names_a_file_keeps_the_check_inactive_until_corrected(fleet, tmp_path, type, section, field):
    location, write = place(fleet, tmp_path, type)
    write(naming_a_file(fleet, tmp_path, section, field))
    add_check(fleet, "extra")
    add_config(fleet, "extra", "east")

    add_cluster(fleet, "east", source(type, location))
    wait_until_shown(fleet, "MultiKueueCluster", "east", "False InsecureKubeConfig", field)
    wait_until_shown(fleet, "AdmissionCheck", "extra", "False NoUsableClusters: Inactive clusters: [east]")

    write(stored(fleet, fleet.workers[0]))
    wait_until_shown(fleet, "MultiKueueCluster", "east", CONNECTED)
    wait_until_shown(fleet, "AdmissionCheck", "extra", CHECK_IS_ACTIVE)


def test_a_worker_that_is_repointed_at_an_insecure_kubeconfig_gets_no_more_offers(fleet, tmp_path):
    dropped, kept = fleet.workers
    kept.set_quota(cpu=0)
    location, write = place(fleet, tmp_path, "Secret")
    write(naming_a_file(fleet, tmp_path, "cluster", "certificate-authority"))

    repoint(fleet, dropped.name, source("Secret", location))

    wait_until_shown(fleet, "MultiKueueCluster", dropped.name, "False InsecureKubeConfig", "certificate-authority")
    wait_until_shown(fleet, "AdmissionCheck", "multikueue", "True SomeActiveClusters: Inactive clusters: [worker1]")
    job = fleet.submit(jobs.job("train"))
    wait_until_refused_by(fleet, job, [kept])
    assert (nominated(job), job.workload_on(dropped)) == ([kept.name], None)
    assert job.workload_on(kept)["spec"] == job.workload["spec"]


@pytest.mark.needs_kueue("validation of a kubeconfig's path")
@pytest.mark.fleet(feature_gates={"MultiKueueKubeConfigPathValidation": True})
def test_a_kubeconfig_outside_the_permitted_folder_is_not_used(fleet_that_knows, tmp_path):
    fleet = fleet_that_knows("MultiKueueKubeConfigPathValidation")
    file, write = place(fleet, tmp_path, "Path")
    write(stored(fleet, fleet.workers[0]))
    paths = {
        "outside": (file, "is not under"),
        "relative": (file.name, "must be absolute"),
        "climbing": (f"{PERMITTED}/../../..{file}", f'"{file}" is not under'),
    }

    for name, (path, detail) in paths.items():
        add_cluster(fleet, name, source("Path", path))
        refusal = "False BadKubeConfig: load client config failed: kubeconfig path is not under the allowed prefix"
        wait_until_shown(fleet, "MultiKueueCluster", name, refusal, detail)
