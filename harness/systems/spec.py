"""Refusing a setting that nothing would read: the test would pass without it."""

from collections.abc import Mapping

from harness.errors import InputError
from harness.settings import Settings
from harness.systems.system import System
from harness.topology.topology import Topology

_ADD_KUEUE = "pass --kueue-binary or --kueue-image"


def has_kueue(systems: Mapping[str, System]) -> bool:
    return any(system.binary for system in systems.values())


def unread_options(settings: Settings, topology: Topology) -> InputError | None:
    """The error for a run that has this topology, unless some test's own brings a Kueue."""
    given = {"--kueue-config": settings.kueue_config, "--kueue-feature-gates": settings.kueue_feature_gates}
    flags = [flag for flag, value in given.items() if value]
    if settings.kueue_binary and topology.system == "none":
        problem = "has `system: none`, so no Kueue would run; choose another, or leave out the --kueue options"
        return InputError(f"the topology {settings.topology}", problem)
    if settings.kueue_binary or not flags:
        return None
    keys = " and ".join(flag.removeprefix("--").replace("-", "_") for flag in flags)
    remedy = f"{_ADD_KUEUE}, or leave this out (in an ini file: {keys})"
    return InputError(" and ".join(flags), f"is for a real Kueue, and none is given; {remedy}")


def refuse_unread_settings(settings: Settings, topology: Topology, systems: Mapping[str, System], test: str) -> None:
    """Not an error of collection, so that a test can skip itself where there is no Kueue."""
    if topology.system == "none" or has_kueue(systems):
        return
    if error := unread_options(settings, topology):
        raise error
    if fields := [name for name in ("kueue_config", "feature_gates") if getattr(topology, name)]:
        problem = (
            f"is for a real Kueue, and the reference controllers would ignore it; {_ADD_KUEUE}, "
            "or skip the test unless the fixture `fleet_has_kueue` is true"
        )
        raise InputError(f"the topology of {test}", problem, field=" and ".join(fields))
