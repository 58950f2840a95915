"""Asking a binary whether it is Kueue, and whether it accepts a Configuration and arguments."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson

from harness.errors import InputError
from harness.kube.objects import Obj

_TIMEOUT = 20
_REFUSED_FLAG = ("flag provided but not defined", "invalid value", "invalid boolean", "flag needs an argument")


class Answer(NamedTuple):
    version: str = ""
    refusal: str = ""
    is_about_arguments: bool = False


class Preflight:
    """Each binary is asked only once about each configuration."""

    def __init__(self) -> None:
        self._ask = cache(_ask)

    def ask(self, binary: Path, config: Obj, arguments: Sequence[str]) -> Answer:
        return self._ask(binary, orjson.dumps(config), tuple(arguments))


def _ask(binary: Path, config: bytes, arguments: Sequence[str]) -> Answer:
    """Given no cluster, Kueue checks its configuration, logs its version, and exits before it listens."""
    with tempfile.TemporaryDirectory() as name:
        (path := Path(name, "config.json")).write_bytes(config)
        command = [str(binary), f"--config={path}", f"--kubeconfig={Path(name, 'none')}", *arguments]
        command += ["--zap-encoder=json", "--zap-log-level=info"]
        try:
            answer = subprocess.run(
                command, env={"HOME": name}, cwd=name, input=b"", capture_output=True, timeout=_TIMEOUT
            )
            output = (answer.stderr + answer.stdout).decode(errors="replace")
        except OSError as error:
            raise InputError(
                binary, f"cannot be run ({error.strerror}); give the Kueue manager built for this machine"
            ) from None
        except subprocess.TimeoutExpired:
            output = f"(it was still running after {_TIMEOUT} s)"
    for entry in _log_entries(output):
        if "gitVersion" in entry:
            return Answer(version=str(entry["gitVersion"]))
        if entry.get("logger") == "setup" and "error" in entry:
            has_gates = any(each.startswith("--feature-gates") for each in arguments)
            return Answer("", entry["error"], has_gates and "feature gates" in str(entry.get("msg")))
    if output.startswith(_REFUSED_FLAG) and "-feature-gates" in output:
        return Answer("", output.partition("\n")[0], is_about_arguments=True)
    said = f" It said: {output.strip()[:300]}" if output.strip() else ""
    raise InputError(binary, f"is not the Kueue manager; give the program built from cmd/kueue.{said}")


def _log_entries(output: str) -> Iterator[Obj]:
    for line in output.splitlines():
        with suppress(ValueError):
            yield from [orjson.loads(line)] if line.startswith("{") else ()
