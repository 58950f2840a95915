"""What is particular to containers. These need an engine, and run under `make containers`."""

import io
import os
import socket
import subprocess
import tarfile
from contextlib import closing

import pytest

from harness import InputError
from harness.downloads.binaries import resolve_binaries
from harness.downloads.images import build_image, entrypoint_of
from harness.machine.docker_engine import WORKSPACE_LABEL, Engine
from harness.machine.workspace import Workspace
from harness.planes.container import ContainerBackend
from harness.plugin.fixtures import host_of
from harness.plugin.options import settings_of
from tests.inner import pytest_command, run_pytest
from tests.processes import PROMISED_SECONDS, assert_nothing_left, copy_case, until

MANAGER = b"#!/bin/sh\necho I am the manager\n"


@pytest.fixture
def engine(request):
    if request.config.getoption("fleet_backend") != "container":
        pytest.skip("needs a Docker engine: run `make containers`")
    with closing(Engine()) as engine:
        yield engine


@pytest.fixture
def image_of(engine):
    """Makes an image of files, and of links where the content is a str."""
    made = []

    def make(files, *changes):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
            for name, content in files.items():
                (entry := tarfile.TarInfo(name)).mode = 0o755
                if isinstance(content, str):
                    entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
        made.append(name := f"mkharness-test-{os.getpid()}-{len(made)}")
        engine.client.api.import_image_from_data(packed.getvalue(), repository=name, changes=list(changes))
        return name

    yield make
    for name in made:
        engine.client.images.remove(name)


def containers_of(engine, workspace):
    return engine.client.api.containers(all=True, filters={"label": f"{WORKSPACE_LABEL}={workspace}"})


def test_each_program_is_in_a_container_of_testcontainers_with_no_published_port(engine, fleet, request):
    containers = containers_of(engine, host_of(request.config).workspace.folder)

    programs = [each["Command"].split()[0] for each in containers if each["State"] == "running"]
    assert all(programs.count(name) >= 3 for name in ("etcd", "kube-apiserver", "kube-controller-manager"))
    assert all(each["Labels"]["org.testcontainers"] == "true" and not each["Ports"] for each in containers)


def test_a_users_image_runs_and_its_containers_go_after_sigkill(engine, start, tmp_path):
    image = build_image(engine, resolve_binaries(), tmp_path)
    copy_case("holding", tmp_path)
    run = start(*pytest_command("--rootdir=.", "--fleet-backend=container", f"--fleet-image={image}"))
    workspace = run.wait_holding(tmp_path)["workspace"]
    assert len(containers_of(engine, workspace)) == 6

    run.child.kill()

    assert until(lambda: not containers_of(engine, workspace), PROMISED_SECONDS)
    assert_nothing_left(run.processes(), tmp_path)


def test_the_next_run_removes_a_dead_runs_containers_and_not_a_live_ones(engine, image_of, tmp_path):
    image = image_of({"manager": MANAGER}, 'ENTRYPOINT ["/manager"]')
    with closing(Workspace()) as live, closing(Workspace()) as next_one:
        kept = engine.create(image, live.folder, network="none")
        engine.create(image, tmp_path / "gone", network="none")

        ContainerBackend(next_one).close()

        assert containers_of(engine, tmp_path / "gone") == []
        assert len(containers_of(engine, live.folder)) == 1
        kept.remove()


def test_an_image_with_no_control_plane_is_refused(image_of):
    image = image_of({"manager": MANAGER})

    with closing(Workspace()) as workspace, pytest.raises(InputError, match=r"--fleet-image: .* has no etcd that runs"):
        ContainerBackend(workspace, image=image)


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        ({"manager": MANAGER}, ['ENTRYPOINT ["/manager"]']),
        ({"app/real": MANAGER, "app/manager": "real"}, ['CMD ["./manager"]', "WORKDIR /app"]),
        ({"usr/local/bin/manager": MANAGER}, ['ENTRYPOINT ["manager"]', "ENV PATH=/bin:/usr/local/bin"]),
    ],
    ids=["as released", "relative link", "on the PATH"],
)
def test_the_program_that_an_image_runs_is_copied_out(image_of, tmp_path, monkeypatch, files, changes):
    monkeypatch.setenv("MKHARNESS_CACHE", str(tmp_path))

    program = entrypoint_of(image_of(files, *changes), "--kueue-image")

    assert subprocess.check_output([program]) == b"I am the manager\n"


@pytest.mark.parametrize(("changes", "message"), [([], "has no entrypoint"), (['CMD ["/other"]'], "is no file in it")])
def test_an_image_with_no_program_is_refused(image_of, changes, message):
    with pytest.raises(InputError, match=f"--kueue-image: .*{message}"):
        entrypoint_of(image_of({"manager": MANAGER}, *changes), "--kueue-image")


def test_an_image_that_cannot_be_pulled_is_named(engine):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"cannot pull .*/kueue:v1: .* `docker load` it first"):
            entrypoint_of(f"127.0.0.1:{closed.getsockname()[1]}/kueue:v1", "--kueue-image")


def test_kueue_runs_from_an_image(image_of, tmp_path, request):
    settings = settings_of(request.config)
    if not settings.kueue_binary:
        pytest.skip("needs --kueue-binary, to make an image of")
    image = image_of({"manager": settings.kueue_binary.read_bytes()}, 'ENTRYPOINT ["/manager"]')
    (tmp_path / "test_it.py").write_text(
        "import pytest\nfrom harness import jobs\n@pytest.mark.fleet(workers=1)\n"
        "def test_it(fleet): assert fleet.submit(jobs.rayjob('train')).wait_running()\n"
    )
    manifests = [f"--fleet-manifests={each}" for each in settings.manifests]

    run = run_pytest(tmp_path, f"--kueue-image={image}", "--fleet-backend=container", *manifests)

    assert run.cases["test_it"].outcome == "passed", run.output
    assert run.cases["test_it"].properties["fleet_system"].startswith("Kueue ")
