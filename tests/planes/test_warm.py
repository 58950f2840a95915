"""`--fleet-warm` and `mkharness warm`."""

import json
import os
import stat
from pathlib import Path

import psutil
import pytest

from harness import InputError, open_fleet
from harness.machine.kept import kept_folders
from harness.machine.workspace import noted_processes
from harness.planes.etcd import Etcd
from harness.planes.pki import Authority
from tests.inner import pytest_command
from tests.planes.test_isolation import WIDGETS
from tests.processes import MKHARNESS, alive, assert_nothing_left, copy_case, names, until, workspaces


class Runs:
    def __init__(self, start, folder):
        self._start, self._folder, self.seen, self._count = start, folder, set(), 0
        copy_case("warm", folder)

    def begin(self, *options, hold=False):
        """The run, and the folder of each of its two planes with its apiserver's id."""
        self._count += 1
        say = self._folder / f"said-{self._count}"
        if hold:
            Path(f"{say}.hold").touch()
        run = self._start(*pytest_command("--rootdir=.", "--fleet-warm", "--fleet-leaks=off", *options), SAY=say)
        run.wait_for(say.exists)
        self.seen.update(each for folder in workspaces(self._folder) for each in noted_processes(folder))
        return run, json.loads(say.read_text())

    def whole(self, *options):
        run, said = self.begin(*options)
        assert run.finish() == 0, run.output
        return said

    def let_go(self):
        for each in self._folder.glob("*.hold"):
            each.unlink()

    def warm(self, action):
        run = self._start(*MKHARNESS, "warm", action)
        return run.finish(), run.output


@pytest.fixture
def runs(start, tmp_path):
    yield (runs := Runs(start, tmp_path))
    runs.warm("stop")


def left_of(said):
    running = {each.pid for each in alive(psutil.process_iter())}
    return [folder for folder, pid in said.items() if Path(folder).exists() or pid in running]


def test_the_next_run_gets_the_same_planes_without_the_mess_and_stop_leaves_nothing(runs, tmp_path):
    first = runs.whole()
    kept = workspaces(tmp_path)
    assert [stat.S_IMODE(each.stat().st_mode) for each in kept] == [0o700, 0o700]
    assert {"etcd", "kube-apiserver"} <= {*names(runs.seen)}
    code, status = runs.warm("status")
    assert (code, [line.split()[0] for line in status.splitlines()]) == (0, list(map(str, kept)))
    assert status.count("idle, ends in") == 2

    assert runs.whole() == first

    assert runs.warm("stop") == (0, "Control planes stopped: 2\n")
    assert (alive(runs.seen), list((tmp_path / "tmp").iterdir())) == ([], [])
    assert runs.warm("status") == (0, "No control planes are warm.\n")


def test_a_plane_is_replaced_once_it_has_been_written_to_or_its_crds_have_changed(runs, tmp_path):
    touched, intact = first = runs.whole()
    etcd = Etcd(Path(touched))
    etcd.touch("/namespaces/default")
    etcd.close()

    second = runs.whole()

    assert left_of(first) == [intact]
    assert intact in second
    (crds := tmp_path / "crds.json").write_text(json.dumps(WIDGETS))

    third = runs.whole(f"--fleet-manifests={crds}")

    assert left_of(second) == []
    assert workspaces(tmp_path) == sorted(Path(each).parent for each in third)


def test_two_runs_share_no_plane_a_killed_run_takes_its_own_along_and_stop_spares_one_in_use(runs, tmp_path):
    killed, doomed = runs.begin(hold=True)
    surviving, spared = runs.begin(hold=True)
    assert not doomed.keys() & spared.keys()
    assert runs.warm("status")[1].count("in use") == 4

    killed.child.kill()

    assert until(lambda: not left_of(doomed), 10)
    assert runs.warm("stop") == (1, "Control planes stopped: 0\nIn use by a run, and stopping when it ends: 2\n")
    assert left_of(spared) == list(spared)
    runs.let_go()
    assert surviving.finish() == 0, surviving.output
    assert_nothing_left(runs.seen, tmp_path)


def test_an_idle_plane_ends_by_itself(runs, tmp_path):
    runs.whole("--fleet-warm-idle=1")

    assert_nothing_left(runs.seen, tmp_path)


def test_a_folder_that_others_could_have_written_is_never_taken(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for name, mode in (("own", 0o700), ("open", 0o777), ("foreign", 0o700)):
        (folder := tmp_path / f"mkharness-warm-{name}").mkdir()
        (folder / "lease").touch()
        folder.chmod(mode)
    (tmp_path / "mkharness-warm-link").symlink_to(folder)
    if os.getuid():
        folder.chmod(0o770)
    else:
        os.chown(folder, 65534, -1)

    assert kept_folders() == [tmp_path / "mkharness-warm-own"]


def test_a_saved_authority_issues_what_the_first_would(tmp_path):
    (first := Authority("kueue-ca", use_rsa=True)).save(tmp_path / "saved")

    loaded = Authority.load(tmp_path / "saved")

    assert (loaded.key_pem, loaded.issue(tmp_path / "issued").ca_bundle) == (first.key_pem, first.ca_bundle)


@pytest.mark.parametrize("other", [{"fleet_isolation": "fresh"}, {"fleet_backend": "container"}])
def test_what_cannot_be_kept_warm_is_refused(other):
    with pytest.raises(InputError, match=r"--fleet-warm.*leave"), open_fleet(fleet_warm=True, **other):
        pass
