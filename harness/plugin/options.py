"""Command-line options, each of which is also an ini key."""

import random
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pytest

from harness.errors import HarnessError, InputError
from harness.paths import bundled_root
from harness.settings import Settings

SETTINGS = pytest.StashKey[Settings]()
SEED_FOR_WORKERS = "fleet_seed"


@dataclass(frozen=True)
class Option:
    """`--fleet-some-name` is also the ini key `fleet_some_name`."""

    flag: str
    metavar: str
    help: str
    convert: Callable[[str, Path], Any] = lambda text, _: text
    """Given the text, and the folder that a relative path starts from. Raises ValueError with the remedy."""
    repeatable: bool = False

    @property
    def key(self) -> str:
        return self.flag.removeprefix("--").replace("-", "_")


def one_of(*choices: str) -> Callable[[str, Path], str]:
    def convert(text: str, _: Path) -> str:
        if text not in choices:
            raise ValueError(f"{text!r} is not allowed; choose from {', '.join(choices)}")
        return text

    return convert


def any_path(text: str, folder: Path) -> Path:
    return folder / Path(text).expanduser()


def existing_path(text: str, folder: Path) -> Path:
    if not (path := any_path(text, folder)).exists():
        raise ValueError(f"{path} does not exist; check the path")
    return path


def _whole_number(text: str, _: Path) -> int:
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not a whole number; write one such as 42")
    return int(text)


def _seconds(text: str, _: Path) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise ValueError(f"{text!r} is not a number of seconds above zero; write one such as 30")
    return float(text)


def _topology(text: str, folder: Path) -> str:
    return str(any_path(text, folder)) if any_path(text, folder).is_file() else text


def _gates(text: str, _: Path) -> dict[str, bool]:
    pairs = [each.strip().partition("=") for each in text.split(",")]
    if any(not name or value.lower() not in ("true", "false") for name, _, value in pairs):
        raise ValueError(f"{text!r} cannot be read; write it like GateA=true,GateB=false")
    return {name: value.lower() == "true" for name, _, value in pairs}


OPTIONS = (
    Option(
        "--fleet-isolation",
        "rewind|fresh",
        "rewind pooled clusters between tests (default), or boot new ones for each test",
        one_of("rewind", "fresh"),
    ),
    Option(
        "--fleet-backend",
        "process|container",
        "where control planes run (default: process)",
        one_of("process", "container"),
    ),
    Option("--fleet-image", "IMAGE", "for the container backend, an image with etcd and kube-apiserver on its PATH"),
    Option("--fleet-kubernetes", "VERSION", "the control planes' Kubernetes version, such as 1.33"),
    Option("--fleet-topology", "NAME|PATH", "the topology of tests that name none (default: default)", _topology),
    Option(
        "--fleet-seed", "N", "what each test's seed, and --fleet-shuffle, derive from (default: random)", _whole_number
    ),
    Option("--fleet-timeout", "SECONDS", "how long a wait may take (default: 30)", _seconds),
    Option(
        "--fleet-test-timeout",
        "SECONDS",
        "after how long a test with a fleet counts as hung (default: 300; 0 for never)",
        lambda text, folder: 0.0 if text == "0" else _seconds(text, folder),
    ),
    Option("--fleet-artifacts", "DIR", "where logs and failure bundles go (default: fleet-artifacts)", any_path),
    Option(
        "--fleet-manifests",
        "PATH",
        "a file or folder with CRDs and webhooks as released, in place of the compact CRDs; repeatable",
        existing_path,
        repeatable=True,
    ),
    Option("--kueue-binary", "PATH", "test this Kueue manager in place of the reference controllers", existing_path),
    Option("--kueue-image", "IMAGE", "as --kueue-binary, taking the manager out of this container image"),
    Option("--kueue-config", "PATH", "a Kueue Configuration to merge in", existing_path),
    Option("--kueue-feature-gates", "A=true,B=false", "feature gates for Kueue", _gates),
)


def declare(parser: pytest.Parser, options: Iterable[Option]) -> pytest.OptionGroup:
    group = parser.getgroup("fleet", "multikueue-harness")
    for option in options:
        action = "append" if option.repeatable else "store"
        group.addoption(option.flag, action=action, metavar=option.metavar, help=option.help)
        ini_type: Literal["linelist", "string"] = "linelist" if option.repeatable else "string"
        parser.addini(option.key, option.help, type=ini_type)
    return group


def given(config: pytest.Config, options: Iterable[Option]) -> dict[str, Any]:
    """The options that were set, converted, under their keys less `fleet_`. A mistake ends the run."""
    values = {option.key.removeprefix("fleet_"): _value(config, option) for option in options}
    return {name: value for name, value in values.items() if value is not None}


def add_options(parser: pytest.Parser) -> None:
    group = declare(parser, OPTIONS)
    group.addoption("--fleet-shuffle", action="store_true", help="run the tests in an order drawn from --fleet-seed")
    group.addoption(
        "--fleet-suites", action="store_true", help="with no paths, run the suites that come with the harness"
    )


def read_settings(config: pytest.Config) -> None:
    """A mistake ends the run here, before anything has booted."""
    here = config.invocation_params.dir
    values: dict[str, Any] = {"artifacts": here / "fleet-artifacts", "seed": random.SystemRandom().randrange(10**6)}
    values |= given(config, OPTIONS)
    # The controller's choice, so that every xdist worker collects the same order.
    values["seed"] = getattr(config, "workerinput", {}).get(SEED_FOR_WORKERS, values["seed"])
    try:
        if image := values.get("kueue_image"):
            values["kueue_binary"] = _kueue_in(image, values.get("kueue_binary"))
        config.stash[SETTINGS] = settings = Settings(**values)
        _check(config, settings)
    except HarnessError as error:
        raise pytest.UsageError(str(error)) from None
    if config.getoption("fleet_suites") and config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [str(bundled_root() / "suites")]


def _value(config: pytest.Config, option: Option) -> Any:
    written, source, folder = config.getoption(option.key), option.flag, config.invocation_params.dir
    if written is None:
        written, source, folder = config.getini(option.key) or None, f"{config.inipath}: {option.key}", config.rootpath
    try:
        if written is not None and option.repeatable:
            return tuple(option.convert(each, folder) for each in written)
        return None if written is None else option.convert(written, folder)
    except ValueError as error:
        raise pytest.UsageError(f"{source}: {error}") from None


def _kueue_in(image: str, binary: Path | None) -> Path:
    if binary:
        raise InputError("--kueue-image", "--kueue-binary is set too; give only one of them")
    from harness.downloads.images import entrypoint_of

    return entrypoint_of(image, "--kueue-image")


def _check(config: pytest.Config, settings: Settings) -> None:
    if settings.image and settings.backend != "container":
        raise InputError("--fleet-image", "only containers run from an image; add --fleet-backend=container")
    if settings.image and settings.kubernetes:
        raise InputError("--fleet-image", "the image decides the Kubernetes version; leave out --fleet-kubernetes")
    if settings.backend == "container":
        from harness.machine.docker_engine import Engine

        with closing(Engine()) as engine:
            engine.require_this_machine()
    if settings.kubernetes:
        from harness.downloads.binaries import pins

        pins(settings.kubernetes)
    if settings.kueue_binary or settings.manifests or settings.topology != "default":
        from harness.plugin.resolution import resolver

        resolver(config).default()
