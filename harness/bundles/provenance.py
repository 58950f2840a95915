"""What a bundle says of how its test was run, and the command that runs it so again."""

import importlib.metadata
import platform
import shlex
import shutil
import sysconfig
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from harness.bundles.formats import Manifest, Origin
from harness.bundles.stored_options import to_type
from harness.history.scrubbing import WITHHELD
from harness.lifecycle.run import FleetRun
from harness.paths import shortened
from harness.topology.topology import Topology

# A replay takes these from the record too. They are shown because they need Docker, or time.
_SHOWN = ("--fleet-backend=", "--fleet-isolation=")


def manifest_of(run: FleetRun, here: Path, **origin: Any) -> Manifest:
    """`origin` has the fields that only whoever opened the fleet knows, such as `test`."""
    versions = {
        "system": run.spec.label,
        "operators": run.execution.label,
        "Kubernetes": run.host.binaries.kubernetes_version,
        "multikueue-harness": importlib.metadata.version("multikueue-harness"),
        "Python": ".".join(platform.python_version_tuple()[:2]),
    }
    return Manifest(
        seed=run.fleet.seed,
        run_seed=run.spec.settings.seed,
        started=(datetime.now(UTC) - timedelta(seconds=time.monotonic() - run.history.started)).isoformat(
            "T", "microseconds"
        ),
        options=run.spec.settings.recorded(here),
        versions=versions,
        topology=_described(run.spec.topology),
        clusters=list(run.planes),
        **origin,
    )


def replay_command(location: Path, origin: Origin, here: Path) -> str:
    # After `make e2e`, the virtual environment is not on the PATH.
    installed = shutil.which("mkharness", path=sysconfig.get_path("scripts"))
    program = shortened(Path(installed), here) if installed and not shutil.which("mkharness") else "mkharness"
    return shlex.join([program, "replay", shortened(location, here), *replay_options(origin)])


def replay_options(origin: Origin) -> list[str]:
    return [*(each for each in origin.options if each.startswith(_SHOWN)), *to_type(origin.options)]


def _described(topology: Topology) -> dict[str, Any]:
    described: dict[str, Any] = to_jsonable_python(topology.model_dump(), fallback=_name)
    for reconciler in described["reconcilers"]:
        reconciler["env"] = dict.fromkeys(reconciler["env"], WITHHELD)
    return described


def _name(code: object) -> str:
    code = getattr(code, "func", code)
    return f"{getattr(code, '__module__', '')}:{getattr(code, '__qualname__', type(code).__name__)}"
