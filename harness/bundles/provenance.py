"""What a bundle says of how its test was run, and the command that runs it so again."""

import importlib.metadata
import os
import platform
import shlex
import shutil
import sysconfig
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from harness.bundles.formats import Origin
from harness.bundles.stored_options import to_type
from harness.history.scrubbing import WITHHELD
from harness.lifecycle.run import Rig
from harness.settings import Settings
from harness.systems.system import describe
from harness.topology.topology import Topology

# A replay takes these from the record too. They are shown because they need Docker, or time.
_SHOWN = ("--fleet-backend=", "--fleet-isolation=")


def versions_of(rig: Rig) -> dict[str, str]:
    return {
        "system": describe(rig.systems),
        "Kubernetes": rig.lab.binaries.kubernetes_version,
        "multikueue-harness": importlib.metadata.version("multikueue-harness"),
        "Python": ".".join(platform.python_version_tuple()[:2]),
    }


def options_of(settings: Settings, here: Path) -> list[str]:
    """Those that change what a test does."""
    usual = Settings(artifacts=here)
    gates = ",".join(f"{name}={str(on).lower()}" for name, on in settings.kueue_feature_gates.items())
    topology = Path(settings.topology) if os.path.isabs(settings.topology) else settings.topology
    values = [
        ("--fleet-timeout", settings.timeout != usual.timeout and f"{settings.timeout:g}"),
        ("--fleet-test-timeout", settings.test_timeout != usual.test_timeout and f"{settings.test_timeout:g}"),
        ("--fleet-isolation", settings.isolation != usual.isolation and settings.isolation),
        ("--fleet-backend", settings.backend != usual.backend and settings.backend),
        ("--fleet-image", settings.image),
        ("--fleet-kubernetes", settings.kubernetes),
        ("--fleet-topology", settings.topology != usual.topology and topology),
        ("--kueue-image", settings.kueue_image),
        ("--kueue-binary", not settings.kueue_image and settings.kueue_binary),
        ("--kueue-config", settings.kueue_config),
        ("--kueue-feature-gates", gates),
        *(("--fleet-manifests", each) for each in settings.manifests),
    ]
    return [f"{flag}={shortened(value, here) if isinstance(value, Path) else value}" for flag, value in values if value]


def replay_command(location: Path, origin: Origin, here: Path) -> str:
    # After `make e2e`, the virtual environment is not on the PATH.
    installed = shutil.which("mkharness", path=sysconfig.get_path("scripts"))
    program = shortened(Path(installed), here) if installed and not shutil.which("mkharness") else "mkharness"
    options = [*(each for each in origin.options if each.startswith(_SHOWN)), *to_type(origin.options)]
    return shlex.join([program, "replay", shortened(location, here), *options])


def shortened(path: Path, here: Path) -> str:
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def topology_of(topology: Topology) -> dict[str, Any]:
    described: dict[str, Any] = to_jsonable_python(topology.model_dump(), fallback=_name)
    for reconciler in described["reconcilers"]:
        reconciler["env"] = dict.fromkeys(reconciler["env"], WITHHELD)
    return described


def _name(code: object) -> str:
    code = getattr(code, "func", code)
    return f"{getattr(code, '__module__', '')}:{getattr(code, '__qualname__', type(code).__name__)}"
