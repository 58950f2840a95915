"""A whole release: fetched once, kept, and resumed."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from harness import InputError
from harness.downloads.releases import kueue_release
from harness.machine.ports import ReservedPort
from harness.settings import is_version
from tests.downloads.mirror import Files, publish
from tests.downloads.stand_ins import FILES, HEAVY, JOBSET, MANAGER, MANIFESTS, MPI, VERSION
from tests.inner import environment

FETCH = f"from harness.downloads.releases import *; print(kueue_release({VERSION!r}, '--kueue'))"


def python(script, **options):
    return subprocess.Popen([sys.executable, "-c", script], env=environment(), stdout=subprocess.PIPE, **options)


def test_versions_are_told_from_paths_and_images():
    assert all(map(is_version, ["v0.19.2", "0.19.2", "v0.20.0-rc.1"]))
    assert not any(map(is_version, ["", "v0.19", "main", "./v0.19.2", "v0.19.2/", "v0.19.2\n", "kueue:v0.19.2"]))


def test_a_release_has_its_manager_its_manifests_and_the_crds_that_the_manager_names(mirror, capsys):
    mirror.push_release()

    release = kueue_release(VERSION.removeprefix("v"), "--kueue")

    assert release.version == VERSION
    assert subprocess.check_output([release.binary]) == b"manager\n"
    assert release.manifests.read_text() == FILES[MANIFESTS]
    assert [each.read_text() for each in release.operators] == [FILES[JOBSET], FILES[MPI]]
    output = capsys.readouterr()
    assert (output.out, [line.split()[0] for line in output.err.splitlines()]) == ("", ["Fetching"] * 4)


def test_a_cached_release_needs_no_server_and_no_heavy_import(mirror, monkeypatch):
    mirror.push_release()
    release, closed = kueue_release(VERSION, "--kueue"), ReservedPort()
    for name in ("MKHARNESS_REGISTRY", "MKHARNESS_MIRROR"):
        monkeypatch.setenv(name, closed.url)

    output = python(f"{FETCH}; {HEAVY}", stderr=subprocess.STDOUT, text=True).communicate()[0]

    closed.release()
    assert output == f"{release}\nset()\n"


def test_processes_that_start_together_fetch_each_part_once(mirror):
    image = mirror.push_release()

    runs = [python(FETCH) for _ in range(3)]

    assert {run.communicate()[0].decode().strip() for run in runs} == {str(kueue_release(VERSION, "--kueue"))}
    assert {mirror.asked_for(each) for each in (*FILES, *map(mirror.path_of, image["layers"]))} == {1}


@pytest.mark.parametrize("during", ["a layer", "a CRD"])
def test_after_a_kill_only_the_unfinished_part_is_fetched_again(mirror, tmp_path, during):
    parts = [*FILES, *map(mirror.path_of, mirror.push_release()["layers"])]
    server, unfinished = (mirror.blobs, parts[-1]) if during == "a layer" else (mirror.files, MPI)
    server.troubles[unfinished] = Files.stall
    with python(FETCH) as run:
        is_stalled = server.stalled.wait(60)
        run.kill()
    assert is_stalled
    server.troubles.clear()

    assert kueue_release(VERSION, "--kueue").binary.read_bytes() == MANAGER

    assert {each: mirror.asked_for(each) for each in parts} == dict.fromkeys(parts, 1) | {unfinished: 2}
    assert [each for each in tmp_path.glob("cache/releases/*") if each.suffix in (".partial", ".layers")] == []


def test_a_damaged_part_is_the_only_one_fetched_again(mirror):
    mirror.push_release()
    kueue_release(VERSION, "--kueue").binary.write_bytes(b"")

    assert kueue_release(VERSION, "--kueue").binary.read_bytes() == MANAGER
    assert {mirror.asked_for(each) for each in FILES} == {1}


def test_a_terminal_is_shown_a_bar(mirror, monkeypatch):
    mirror.push_release()
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    shown = b""

    with python(FETCH, stderr=theirs), open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        os.close(theirs)
        while chunk := terminal.read(4096):
            shown += chunk

    size = len(FILES[MANIFESTS])
    assert f"{size}/{size} bytes" in shown.decode()


@pytest.mark.parametrize("has_manifests", [False, True])
def test_an_unknown_version_is_the_users_mistake(mirror, has_manifests):
    mirror.push_release()
    if has_manifests:
        publish(mirror.files.folder, MANIFESTS.replace(VERSION, "v9.9.9"), FILES[MANIFESTS].encode())
    variable = "MKHARNESS_REGISTRY" if has_manifests else "MKHARNESS_MIRROR"

    with pytest.raises(InputError, match=rf"(?s)^--kueue: Kueue v9\.9\.9 was not found; check the.*404.*{variable}"):
        kueue_release("v9.9.9", "--kueue")


def test_what_is_no_version_is_refused(mirror):
    with pytest.raises(InputError, match=r"^kueue: '\.\./main' is not a version; .* such as v0\.19\.2"):
        kueue_release("../main", "kueue")
