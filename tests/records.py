import subprocess
import sys

from harness.bundles.bundle import HISTORY, open_bundle
from harness.bundles.formats import Failure, Manifest, write_document
from harness.bundles.journal import Journal
from harness.history.changes import Change
from harness.history.scrubbing import Scrubber
from harness.links.records import Request
from harness.paths import MANIFEST
from tests.inner import CASES, environment

FLAKES = CASES / "flakes"


def mkharness(folder, *arguments):
    command = [sys.executable, "-c", "from harness.cli import main; main()", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def request(time, verb, name="order", *, client="shop@manager", cluster="manager", code=200, revision=0):
    fields = {"client": client, "cluster": cluster, "resource": "configmaps", "namespace": "default"}
    return Request(time=time, verb=verb, name=name, code=code, revision=revision, **fields)


def change(time, revision, name="order", cluster="manager", **data):
    metadata = {"name": name, "namespace": "default", "uid": f"{cluster}-{name}"}
    obj = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    return Change(time=time, cluster=cluster, revision=revision, type="MODIFIED", object=obj)


def bundle_of(folder, events, message="it failed"):
    """Written by the product's own writers, from events that no cluster made."""
    folder.mkdir(exist_ok=True)
    journal = Journal(folder / HISTORY, 0.0, Scrubber())
    for event in events:
        journal.write(event)
    journal.file.close()
    manifest = Manifest(
        test="test_x.py::test_x",
        outcome="failed",
        failure=Failure(signature="x", message=message),
        run_seed=1,
        started="2000-01-01T00:00:00+00:00",
        topology={},
        clusters=["manager", "worker1", "worker2"],
        ran_before=[],
        began=0.0,
        events=len(events),
    )
    write_document(manifest, folder / MANIFEST)
    return open_bundle(folder)
