"""`open_fleet`, from plain Python."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness import InputError, open_fleet
from harness.bundles.bundle import open_bundle
from tests.inner import CASES, ROOT, environment


def python(folder, *arguments):
    (folder / "tmp").mkdir()
    command, variables = [sys.executable, *map(str, arguments)], environment(TMPDIR=folder / "tmp")
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert list((folder / "tmp").iterdir()) == []
    return done


def test_a_script_runs_a_rayjob_and_never_imports_pytest(tmp_path):
    done = python(tmp_path, "-X", "importtime", ROOT / "examples" / "run_rayjob.py")

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.endswith("under reference controllers (not Kueue): SUCCEEDED\n")
    assert "harness.lifecycle.opening" in imported
    assert not imported & {"pytest", "_pytest", "pluggy"}
    assert [each.name for each in tmp_path.iterdir()] == ["tmp"]


def test_a_fault_that_never_fires_ends_a_script_in_an_exception_and_leaves_a_bundle(tmp_path):
    (tmp_path / "idle.py").write_text(
        "import harness\n"
        "with harness.open_fleet('bare', fleet_artifacts='out', fleet_timeout=7) as fleet:\n"
        "    fleet.inject('answer', resource='Secret')\n"
    )

    done = python(tmp_path, "idle.py")

    assert done.returncode == 1
    assert "FleetError: the fault `answer resource=secrets` never fired" in done.stderr
    timeline = Path(done.stderr.rpartition("Timeline: ")[2].strip())
    manifest = open_bundle(timeline.parent).manifest
    assert (timeline.parent.parent, "never fired" in timeline.read_text()) == (tmp_path / "out", True)
    assert (manifest.outcome, manifest.options) == ("failed", ["--fleet-timeout=7"])


def test_however_the_block_is_left_it_raises_what_would_have_failed_a_test(tmp_path):
    expected = {
        "a_caught_finding": ("FleetError", "raises@manager raised RuntimeError", "planted, with (withheld)"),
        "an_exit": ("FleetError", "invariant nothing_is_forbidden is broken"),
        "its_own_error": ("KeyError", "manager"),
        "a_leak": ("FleetError", "__main__.KeepsItsClient.client", "__main__.SEEN"),
        "an_interrupt": ("KeyboardInterrupt",),
        "the_wrong_order": ("FleetError", "reverse order"),
    }

    done = python(tmp_path, CASES / "core" / "script.py", *expected)

    endings = json.loads(done.stdout)
    for name, (error, *texts) in expected.items():
        raised, message, notes = endings[name]
        assert (raised, [each for each in texts if each not in message]) == (error, []), message
        assert [Path(each.removeprefix("Timeline: ")).exists() for each in notes] == [True] * (name != "an_interrupt")
    assert all("/script-" in note for _, _, notes in endings.values() for note in notes)
    assert "a check was waived: leaks" in done.stderr
    kept = [each.read_text() for each in (tmp_path / "fleet-artifacts").rglob("*") if each.is_file()]
    assert not any("hunter-two" in text for text in [*kept, done.stdout])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"wokers": 3}, "open_fleet: wokers: is not a known field; did you mean `workers`?"),
        ({"topology": "nowhere"}, "open_fleet: topology: there is no 'nowhere'"),
        ({"fleet_timeout": -1}, "open_fleet: fleet_timeout: '-1' is not a number of seconds"),
        ({"fleet_shard": "1/2"}, "open_fleet: fleet_shard: is for a run of pytest"),
        ({"fleet_manifests": ["absent.yaml"]}, "open_fleet: fleet_manifests: .*absent.yaml does not exist"),
        ({"kueue_feature_gates": {"A": True}}, "--kueue-feature-gates: is for a real Kueue"),
        ({"kueue_config": __file__}, "--kueue-config: is for a real Kueue"),
        ({"kueue_config": {"multiKueue": {}}}, "kueue_config: is for a real Kueue, and the reference"),
        ({"topology": "bare", "kueue_binary": sys.executable}, "has `system: none`, so no Kueue would run"),
    ],
)
def test_a_mistake_is_named_before_anything_boots(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("MKHARNESS_CACHE", str(tmp_path))

    with pytest.raises(InputError, match=message), open_fleet(**arguments):
        pytest.fail("it opened")

    assert not list(tmp_path.glob("*/*"))
