"""Fetching, repairing and choosing the control planes' binaries, with a conda channel of the test's own."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import InfrastructureError, InputError
from harness.downloads.binaries import pins, resolve_binaries
from harness.downloads.cache import cached_json
from harness.downloads.conda import Pin, fetch
from tests.inner import environment, pytest_command
from tests.processes import alive, copy_case, names

PROGRAM = b"#!/bin/sh\necho hello\n"
PACKAGE = "tool-1.0-0.tar.bz2"


def package_of(program):
    index = {"name": "tool", "version": "1.0", "build": "0", "build_number": 0, "subdir": "linux-64", "depends": []}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/tool", "path_type": "hardlink"}]}
    files = {"info/index.json": json.dumps(index).encode(), "info/paths.json": json.dumps(paths).encode()}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:bz2") as tar:
        for name, content in {**files, "bin/tool": program}.items():
            (entry := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return index, packed.getvalue()


class Channel:
    def __init__(self, folder):
        index, content = package_of(PROGRAM)
        self.pin = Pin("linux-64", "tool", "1.0", hashlib.sha256(content).hexdigest())
        self.package = folder / "linux-64" / PACKAGE
        self.package.parent.mkdir(parents=True)
        self.package.write_bytes(content)
        listing = {"info": {"subdir": "linux-64"}, "packages": {PACKAGE: index | {"sha256": self.pin.sha256}}}
        self.package.with_name("repodata.json").write_text(json.dumps(listing))
        self.downloads = 0


@pytest.fixture
def channel(tmp_path, monkeypatch):
    channel = Channel(tmp_path / "channel")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            channel.downloads += self.command == "GET" and self.path.endswith(PACKAGE)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "channel")) as server:
        (thread := threading.Thread(target=server.serve_forever, args=[0.01])).start()
        monkeypatch.setenv("MKHARNESS_CHANNEL", f"http://me:password@127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MKHARNESS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield channel
        server.shutdown()
        thread.join()


def test_processes_that_start_together_download_once_and_later_ones_not_at_all(channel, tmp_path):
    script = f"from harness.downloads.conda import *; print((fetch({channel.pin!r}, ['tool']) / 'tool').read_bytes())"
    runs = [
        subprocess.Popen([sys.executable, "-c", script], env=environment(), stdout=subprocess.PIPE) for _ in range(4)
    ]

    assert [run.communicate()[0].decode().strip() for run in runs] == [repr(PROGRAM)] * 4
    channel.package.unlink()
    assert subprocess.check_output([fetch(channel.pin, ["tool"]) / "tool"]) == b"hello\n"
    assert channel.downloads == 1
    assert not list(tmp_path.glob("cache/binaries/*.partial"))


@pytest.mark.parametrize("wrong", ["the package", "the pin"])
def test_a_download_with_another_hash_is_refused_and_not_kept(channel, tmp_path, capsys, wrong):
    pin = channel.pin
    if wrong == "the pin":
        pin = replace(pin, sha256="0" * 64)
    else:
        channel.package.write_bytes(package_of(b"something else")[1])

    with pytest.raises(InfrastructureError, match=r"(?s)cannot fetch tool 1\.0 .*hash.*KUBEBUILDER_ASSETS") as raised:
        fetch(pin, ["tool"])

    assert not list(tmp_path.glob("cache/**/tool"))
    assert "password" not in str(raised.value) + capsys.readouterr().err


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda folder: (folder / "tool").write_bytes(PROGRAM[:5]), id="cut short"),
        pytest.param(lambda folder: (folder / "tool").write_bytes(PROGRAM.upper()), id="same size"),
        pytest.param(lambda folder: (folder / "tool").unlink(), id="removed"),
        pytest.param(lambda folder: (folder / "tool").chmod(0o644), id="not executable"),
        pytest.param(lambda folder: (folder / "seal.json").write_text("[1"), id="seal unreadable"),
        pytest.param(lambda folder: folder.rename(f"{folder}.partial"), id="half downloaded"),
    ],
)
def test_a_damaged_cache_is_repaired(channel, damage):
    damage(fetch(channel.pin, ["tool"]))

    assert subprocess.check_output([fetch(channel.pin, ["tool"]) / "tool"]) == b"hello\n"
    assert channel.downloads == 2


def test_a_cache_that_was_restored_with_new_times_is_kept(channel):
    os.utime(fetch(channel.pin, ["tool"]) / "tool", (0, 0))

    fetch(channel.pin, ["tool"])

    assert channel.downloads == 1


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-3], lambda data: data.replace(b"value", b"other"), lambda _: b""]
)
def test_a_damaged_etcd_state_is_made_anew(tmp_path, damage):
    made = iter([{"key": "value"}, {"key": "anew"}])
    assert [cached_json(tmp_path / "state", made.__next__) for _ in range(2)] == [{"key": "value"}] * 2

    [path] = (tmp_path / "state").glob("value*")
    path.write_bytes(damage(path.read_bytes()))
    os.utime(path, (0, 0))

    assert cached_json(tmp_path / "state", made.__next__) == {"key": "anew"}


def test_versions_are_chosen_by_minor_or_patch():
    assert [pins(each)[1].version for each in ("1.32", "v1.33", "1.34.3")] == ["1.32.3", "1.33.4", "1.34.3"]
    with pytest.raises(InputError, match=r"1\.32, 1\.33, 1\.34"):
        pins("1.19")


def test_a_run_on_envtests_assets_skips_what_needs_the_controller_manager_and_leaves_nothing(start, tmp_path):
    pinned, assets = resolve_binaries(), tmp_path / "assets"
    assets.mkdir()
    for program in (pinned.etcd, pinned.apiserver):
        (assets / program.name).symlink_to(program)
    copy_case("on_assets", tmp_path)

    run = start(*pytest_command("--rootdir=.", "-rs"), KUBEBUILDER_ASSETS=assets)
    # By name alone, the `kube-apiserver --version` of the run's header would pass for a server.
    run.wait_for((tmp_path / "holding").exists)
    assert [name for name in names(run.processes()) if name.startswith("kube-")] == ["kube-apiserver"] * 2
    (tmp_path / "release").touch()

    assert run.finish() == 0
    assert "1 passed, 1 skipped" in run.output
    assert "KUBEBUILDER_ASSETS" in run.output
    assert alive(run.processes()) == []
    assert list((tmp_path / "tmp").iterdir()) == []
    assert not (tmp_path / "fleet-artifacts").exists()


def test_assets_with_no_apiserver_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))

    with pytest.raises(InputError, match=r"KUBEBUILDER_ASSETS: .* has no executable etcd; correct it or unset it"):
        resolve_binaries()
