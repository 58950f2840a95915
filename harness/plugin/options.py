"""The settings as pytest's options and ini keys, and the resolver that checks them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest

from harness.errors import HarnessError
from harness.settings import OPTIONS, Settings

if TYPE_CHECKING:
    from harness.lifecycle.resolving import Resolver

SEED_FOR_WORKERS = "fleet_seed"
_SETTINGS = pytest.StashKey[Settings]()
_RESOLVER: "pytest.StashKey[Resolver]" = pytest.StashKey()


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("fleet", "multikueue-harness")
    for option in OPTIONS:
        group.addoption(option.flag, **option.argument)
        sort: Any = "linelist" if option.is_repeatable else "string" if option.metavar else "bool"
        parser.addini(option.key, option.argument["help"], type=sort)


def settings_of(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        here = config.invocation_params.dir
        parsed: dict[str, Any] = {}
        with ending_the_run():
            for option in OPTIONS:
                if (typed := config.getoption(option.key)) is not None:
                    parsed[option.name] = option.parse(typed, option.flag, here)
                elif written := config.getini(option.key):
                    parsed[option.name] = option.parse(written, f"{config.inipath}: {option.key}", config.rootpath)
        # The controller's choice, so that every xdist worker collects the same order.
        if SEED_FOR_WORKERS in (from_controller := getattr(config, "workerinput", {})):
            parsed["seed"] = from_controller[SEED_FOR_WORKERS]
        config.stash[_SETTINGS] = Settings.of(parsed, here)
    return config.stash[_SETTINGS]


def resolver_of(config: pytest.Config) -> "Resolver":
    from harness.lifecycle.resolving import Resolver

    if _RESOLVER not in config.stash:
        with ending_the_run():
            config.stash[_RESOLVER] = Resolver(settings_of(config), [config.rootpath, config.invocation_params.dir])
    return config.stash[_RESOLVER]


def shapes_the_fleet(settings: Settings) -> bool:
    """Whether the default fleet has to be resolved as the run starts. That takes a second of imports."""
    chosen = [each for each in OPTIONS if each.replay and getattr(settings, each.name) != each.default]
    return any(
        each.replay == "typed" or each.name in ("backend", "kubernetes", "kueue_feature_gates", "pods")
        for each in chosen
    )


@contextmanager
def ending_the_run() -> Iterator[None]:
    try:
        yield
    except HarnessError as error:
        raise pytest.UsageError(str(error)) from None
