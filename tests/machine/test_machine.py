"""Machines that are small, full or read-only: what a run says, what `doctor` says, and what `-n auto` chooses."""

import shlex
import subprocess

import pytest

from harness.downloads.binaries import resolve_binaries
from harness.machine.capacity import Capacity, capacity
from harness.paths import cache_folder
from tests.inner import environment, pytest_command
from tests.processes import MKHARNESS

_OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


@pytest.fixture
def on_tmpfs(tmp_path, no_engine):
    """Runs a test and then `doctor`, with a file system of their own at `tmp_path/disk`."""
    (tmp_path / "disk").mkdir()
    (tmp_path / "test_it.py").write_text("def test_it(fleet): pass\n")
    if subprocess.run(["env", *_OWN_MOUNTS, "mount", "-t", "tmpfs", "none", "disk"], cwd=tmp_path).returncode:
        pytest.skip("this user cannot mount a file system in a namespace of its own")

    def run(options, then="true", **variables):
        test, doctor = shlex.join(pytest_command("--rootdir=.")), shlex.join([*MKHARNESS, "doctor"])
        own = shlex.join(f"{name}={value}" for name, value in no_engine.items() if name not in variables)
        script = f"mount -t tmpfs -o {options} none disk && {then}; {test}; echo ===; env {own} {doctor}"
        done = subprocess.run(
            [*_OWN_MOUNTS, "sh", "-c", script],
            cwd=tmp_path,
            env=environment(**variables),
            stdout=subprocess.PIPE,
            text=True,
        )
        assert done.returncode == 1, done.stdout
        assert "Traceback" not in done.stdout
        return done.stdout.split("\n===\n")

    return run


def test_a_full_disk_is_named(on_tmpfs, tmp_path):
    for told in on_tmpfs("size=50m", TMPDIR=tmp_path / "disk"):
        assert "is full: 52 MB are free" in told
        assert "set TMPDIR" in told


def test_a_full_cache_is_named(on_tmpfs, tmp_path):
    full = "! cat /dev/zero 2>/dev/null >disk/filler"
    for told in on_tmpfs("size=64k", full, MKHARNESS_CACHE=tmp_path / "disk", MKHARNESS_CHANNEL=tmp_path.as_uri()):
        assert "MKHARNESS_CACHE" in told
        assert "No space left on device" in told or "0 MB are free" in told


def test_a_read_only_home_is_named(on_tmpfs, tmp_path):
    for told in on_tmpfs("ro", HOME=tmp_path / "disk", XDG_CACHE_HOME="", MKHARNESS_CACHE="", KUBEBUILDER_ASSETS=""):
        assert "Read-only file system" in told
        assert "set MKHARNESS_CACHE" in told


def doctor(before="true", **variables):
    resolve_binaries()
    cache = cache_folder("binaries").parent
    command = ["sh", "-c", f"{before} && {shlex.join([*MKHARNESS, 'doctor'])}"]
    done = subprocess.run(command, env=environment(MKHARNESS_CACHE=cache, **variables), capture_output=True, text=True)
    return done.returncode, {line.split()[1]: line for line in done.stdout.splitlines()}


def test_doctor_passes_a_machine_with_no_docker_and_says_what_that_costs(tmp_path, no_engine):
    code, said = doctor(**no_engine)

    assert code == 0, said
    assert list(said) == ["binaries", "cache", "disk", "memory", "limits", "docker"]
    assert said["binaries"].startswith("ok")
    assert said["docker"].startswith("note")
    assert "none.sock" in said["docker"]


def test_doctor_fails_a_low_limit(tmp_path, no_engine):
    code, said = doctor("ulimit -n 256", **no_engine)

    assert code == 1
    assert "only 256 open files are allowed. Run `ulimit -n" in said["limits"]


@pytest.mark.parametrize(
    ("cores", "free_gib", "workers", "on_upstream_crds"),
    [(2, 24, 3, 3), (16, 9, 4, 2), (4, 0.5, 1, 1), (96, 500, 8, 8)],
)
def test_workers_are_bounded_by_cores_and_by_memory(cores, free_gib, workers, on_upstream_crds):
    machine = Capacity(cores, free_gib)

    assert (machine.workers(), machine.workers(upstream_crds=True)) == (workers, on_upstream_crds)


def test_what_a_container_already_uses_is_not_free(tmp_path):
    (tmp_path / "memory.max").write_text(f"{2**28}\n")
    (tmp_path / "memory.stat").write_text(f"anon {2**27}\nfile {2**26}\nanon_thp {2**20}\n")

    assert capacity(tmp_path).free_gib == 2**-3


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000\n", "memory.max": f"{2**28}\n"}, True),
        (
            {"cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2**28},
            True,
        ),
        ({"cpu.max": "max 100000\n", "memory.max": "max\n"}, False),
        ({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2**63}, False),
    ],
)
def test_a_containers_limits_count(tmp_path, files, limited):
    cores = capacity(tmp_path).cores
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(str(content))

    found = capacity(tmp_path)

    assert (found.cores, found.free_gib == 0.25) == (1 if limited else cores, limited)


def test_n_auto_follows_the_free_memory(tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import psutil, types\npsutil.virtual_memory = lambda: types.SimpleNamespace(available=2 * 2**30)\n"
    )
    (tmp_path / "test_it.py").write_text("def test_it(): pass\n")
    command = pytest_command("--rootdir=.", "--confcutdir=.", "--fleet-suites", "-n", "auto", "test_it.py")

    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)

    assert "1 worker [1 item]" in done.stdout
