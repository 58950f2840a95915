"""Every option, declared once. pytest's options and ini keys, `up`'s, `open_fleet`'s and the manual's derive from here.

This only parses. What needs Docker, the pinned versions or a topology is checked in `lifecycle.resolving`.
"""

import os
import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from harness.errors import InputError
from harness.paths import shortened

_MOST_SHARDS = 1000
_VERSION = re.compile(r"v?\d{1,9}\.\d{1,9}\.\d{1,9}(-[0-9A-Za-z]+(\.[0-9A-Za-z]+)*)?", re.ASCII)
_LONGEST_TAG = 128
_OPERATORS = ("kuberay", "trainer", "jobset")


@dataclass(frozen=True)
class Option:
    default: Any
    metavar: str
    """Empty for a switch. Lower-case words with | between them are the only values allowed."""
    help: str
    convert: Callable[[str, Path], Any] = lambda text, _: text
    """Given the text, and the folder that a relative path starts from. Raises ValueError with the remedy."""
    replay: Literal["", "reused", "typed"] = ""
    """For one that changes what a test does, and so is recorded. One that names a file or a program must be `typed`."""
    needs_pytest: bool = False
    name: str = ""

    @property
    def key(self) -> str:
        """In an ini file, and as a keyword of `open_fleet`."""
        return self.name if self.name.startswith(("kueue", "operator")) else f"fleet_{self.name}"

    @property
    def flag(self) -> str:
        return f"--{self.key.replace('_', '-')}"

    @property
    def is_repeatable(self) -> bool:
        return bool(self.default == ())

    @property
    def argument(self) -> dict[str, Any]:
        """What argparse, or pytest, needs to take it. One that is left out is None."""
        usual = f" (default: {_as_text(self.default)})" if self.default else "; repeatable" * self.is_repeatable
        valued = {"action": "append" if self.is_repeatable else "store", "metavar": self.metavar}
        return {"help": self.help + usual, "default": None, **(valued if self.metavar else {"action": "store_true"})}

    def parse(self, written: Any, source: str, folder: Path) -> Any:
        """`source` is where it was written, for the error."""
        texts = map(_as_text, written if self.is_repeatable and isinstance(written, list | tuple) else [written])
        try:
            values = tuple(self.convert(self._allowed(text), folder) for text in texts)
        except ValueError as error:
            raise InputError(source, str(error)) from None
        return values if self.is_repeatable else values[0] if self.metavar else bool(written)

    def _allowed(self, text: str) -> str:
        if self.metavar.islower() and text not in (choices := self.metavar.split("|")):
            raise ValueError(f"{text!r} is not allowed; choose from {', '.join(choices)}")
        return text


def _path(text: str, folder: Path) -> Path:
    return folder / os.path.expanduser(text)


def _existing(text: str, folder: Path) -> Path:
    if not (path := _path(text, folder)).exists():
        raise ValueError(f"{path} does not exist; check the path")
    return path


def _name_or_path(text: str, folder: Path) -> str | Path:
    return path if (path := _path(text, folder)).is_file() else text


def is_version(text: str) -> bool:
    return len(text) < _LONGEST_TAG and _VERSION.fullmatch(text) is not None


def _release(text: str, _: Path) -> str:
    if not is_version(text):
        raise ValueError(f"{text!r} is not a release; write one such as v0.19.2, or give a path with --kueue-binary")
    return text


def _release_or_paths(text: str, folder: Path) -> str:
    return text if is_version(text) else ",".join(str(_existing(each, folder)) for each in text.split(","))


def _operator(text: str, folder: Path) -> str:
    name, _, value = text.partition("=")
    if name not in _OPERATORS or not value:
        raise ValueError(f"{text!r} cannot be read; write NAME=VERSION or NAME=PATH, for {', '.join(_OPERATORS)}")
    if not is_version(value) and not _path(value, folder).exists():
        raise ValueError(f"{value!r} is neither a version, such as v1.6.2, nor a file; check it")
    return text if is_version(value) else f"{name}={_path(value, folder)}"


def _whole_number(text: str, _: Path) -> int:
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not a whole number; write one such as 42")
    return int(text)


def _seconds(text: str, _: Path) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise ValueError(f"{text!r} is not a number of seconds above zero; write one such as 30")
    return float(text)


def _seconds_or_never(text: str, folder: Path) -> float:
    return 0.0 if text == "0" else _seconds(text, folder)


def _gates(text: str, _: Path) -> dict[str, bool]:
    pairs = [each.strip().partition("=") for each in text.split(",")]
    if any(not name or value.lower() not in ("true", "false") for name, _, value in pairs):
        raise ValueError(f"{text!r} cannot be read; write it like GateA=true,GateB=false")
    return {name: value.lower() == "true" for name, _, value in pairs}


def _shard(text: str, _: Path) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= _MOST_SHARDS:
        raise ValueError(f"{text!r} is not a shard; write 2/4 for the second of four (at most {_MOST_SHARDS})")
    return int(match[1]), int(match[2])


def _option(*declaration: Any, **marks: Any) -> Any:
    return field(default=declaration[0], metadata={"option": Option(*declaration, **marks)})


def _reused(*declaration: Any, **marks: Any) -> Any:
    return _option(*declaration, replay="reused", **marks)


def _typed(*declaration: Any) -> Any:
    return _option(*declaration, replay="typed")


def _for_pytest(*declaration: Any) -> Any:
    return _option(*declaration, needs_pytest=True)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What has been chosen for a whole run. Each field is declared with the arguments of its `Option`."""

    topology: str | Path = _typed("default", "NAME|PATH", "the topology of tests that name none", _name_or_path)
    timeout: float = _reused(30.0, "SECONDS", "how long a wait may take", _seconds)
    seed: int = _option(0, "N", "what each test's seed, and shuffling, derive from (default: random)", _whole_number)
    artifacts: Path = _option(Path("fleet-artifacts"), "DIR", "where logs and failure bundles go", _path)
    isolation: str = _reused("rewind", "rewind|fresh", "rewind pooled clusters between tests, or boot new ones")
    warm: bool = _option(False, "", "keep control planes for the next run; see mkharness warm")
    warm_idle: float = _option(900.0, "SECONDS", "how long a warm control plane waits for a run", _seconds)
    backend: str = _reused("process", "process|container", "where control planes run")
    image: str | None = _typed(None, "IMAGE", "for containers, an image with etcd and kube-apiserver on its PATH")
    kubernetes: str | None = _reused(None, "VERSION", "the clusters' Kubernetes: 1.32, 1.33 or 1.34 (default: 1.34)")
    manifests: tuple[Path, ...] = _typed((), "PATH", "a file or folder with CRDs and webhooks as released", _existing)
    kueue: str | None = _typed(None, "VERSION", "test this release of Kueue, fetched on first use", _release)
    kueue_binary: Path | None = _typed(None, "PATH", "as --kueue, with a manager that you built", _existing)
    kueue_image: str | None = _typed(None, "IMAGE", "as --kueue-binary, taking the manager out of this image")
    kueue_previous: str | None = _typed(
        None, "VERSION|PATH,MANIFESTS", "the Kueue that upgrades start from", _release_or_paths
    )
    kueue_config: Path | None = _typed(None, "PATH", "a Kueue Configuration to merge in", _existing)
    kueue_feature_gates: dict[str, bool] | None = _reused(None, "A=true,B=false", "feature gates for Kueue", _gates)
    pods: bool = _reused(False, "", "run nodes, the scheduler and the workload controllers, on a simulated kubelet")
    operator: tuple[str, ...] = _typed(
        (), "NAME=VERSION|PATH", "run the real kuberay, trainer or jobset, and pods", _operator
    )
    kind: tuple[str, ...] = _typed((), "MODULE:CLASS", "a job kind of your own")
    leaks: str = _reused("error", "error|warn|off", "what leaked global state does to a test that has a fleet")
    leaks_allow: tuple[str, ...] = _reused((), "PATTERN", "state that may be shared: a.b._cache, env:NAME, thread:NAME")
    test_timeout: float = _reused(
        300.0, "SECONDS", "when a test with a fleet counts as hung; 0 for never", _seconds_or_never, needs_pytest=True
    )
    suites: bool = _for_pytest(False, "", "with no paths, run the suites that come with the harness")
    shuffle: bool = _for_pytest(False, "", "run the tests in an order drawn from --fleet-seed")
    chaos: bool = _for_pytest(False, "", "run each test under a few seeded faults, aimed by a clean run of it")
    keep: bool = _for_pytest(False, "", "pause at a failure with the clusters alive, and print kubectl commands")
    shard: tuple[int, int] | None = _for_pytest(None, "I/N", "run only shard I of N, counting from 1", _shard)
    durations: Path | None = _for_pytest(None, "PATH", "what balances shards (default: the suites' own)", _existing)
    store_durations: Path | None = _for_pytest(None, "PATH", "add how long each test took to this file", _path)
    results: Path | None = _for_pytest(None, "FILE", "record outcomes and final objects, for mkharness compare", _path)

    @classmethod
    def of(cls, parsed: Mapping[str, Any], here: Path) -> "Settings":
        """From the options that were given, by name, for a run that started `here`."""
        return cls(**{"artifacts": here / cls.artifacts, "seed": random.SystemRandom().randrange(10**6), **parsed})

    def recorded(self, here: Path) -> list[str]:
        """The options that a replay needs, as they would be typed."""
        return [
            f"{option.flag}={shortened(each, here) if isinstance(each, Path) else _as_text(each)}"
            if option.metavar
            else option.flag
            for option in OPTIONS
            if option.replay and (value := getattr(self, option.name)) != option.default
            for each in (value if option.is_repeatable else [value])
        ]


OPTIONS: tuple[Option, ...] = tuple(replace(each.metadata["option"], name=each.name) for each in fields(Settings))


def _as_text(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={str(on).lower()}" for name, on in value.items())
    return f"{value:g}" if isinstance(value, float) else str(value)
