"""Running kustomize or Helm: within limits, and away from the user's files and kubeconfig."""

import os
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from harness.documents import MAX_BYTES
from harness.downloads.mirrors import without_login
from harness.downloads.tools import Tool, tool_path
from harness.errors import InfrastructureError, InputError

TIME_LIMIT = 120.0
_LONGEST_MESSAGE = 4000
_USERS_SETTINGS = ("HELM_", "KUBE", "KUSTOMIZE_")


@dataclass(frozen=True)
class Runner:
    tool: Tool
    entry: str
    """What an error names."""
    scratch: Path
    seconds: float = TIME_LIMIT
    real_names: dict[str, str] = field(default_factory=dict)
    """The user's files, by the paths of the copies that the tool was given."""

    def output(self, *arguments: str | Path, remedy: str, hints: Mapping[str, str] | None = None) -> str:
        """`hints` has better remedies, by words in the tool's message."""
        command = f"`{self.tool} {arguments[0]}`"
        with self._start(arguments) as process:
            try:
                output, errors = process.communicate(timeout=self.seconds)
            except subprocess.TimeoutExpired:
                problem = f"{command} did not end in {self.seconds:g} seconds; run it by hand to see what it waits for"
                raise InputError(self.entry, problem) from None
            finally:
                _end(process)
        if process.returncode:
            message = without_login(errors.decode(errors="replace")).strip() or f"exit code {process.returncode}"
            remedy = next((hint for words, hint in (hints or {}).items() if words in message), remedy)
            raise InputError(self.entry, f"{command} failed; {remedy}. It said:\n{self._quoted(message)}")
        if len(output) > MAX_BYTES:
            raise InputError(self.entry, f"gives more than the limit of {MAX_BYTES // 2**20} MiB; split it")
        try:
            return output.decode()
        except UnicodeError:
            raise InputError(self.entry, f"{command} gives what is not text; save its files as UTF-8") from None

    def _start(self, arguments: tuple[str | Path, ...]) -> subprocess.Popen[bytes]:
        program = tool_path(self.tool)
        try:
            return subprocess.Popen(
                [program, *arguments],
                cwd=self.scratch,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise InfrastructureError(f"{program} does not run: {error.strerror}. Check its permissions.") from None
        except ValueError:
            raise InputError(self.entry, "has a NUL character in one of its fields; remove it") from None

    def _environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_USERS_SETTINGS)}
        # kustomize keeps the user's home, where git finds the login for a remote base.
        homes = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "DOCKER_CONFIG")
        private = {name: str(self.scratch / name.lower()) for name in homes if self.tool == "helm"}
        own = {"KUBECONFIG": str(self.scratch / "no-kubeconfig"), "TMPDIR": str(self.scratch)}
        return kept | private | own | {"GIT_TERMINAL_PROMPT": "0"}

    def _quoted(self, message: str) -> str:
        for copy, name in self.real_names.items():
            message = message.replace(copy, name)
        if len(message) > _LONGEST_MESSAGE:  # The cause may be at either end.
            message = f"{message[: _LONGEST_MESSAGE // 2]} ... {message[-_LONGEST_MESSAGE // 2 :]}"
        return textwrap.indent(message, "  ")


@contextmanager
def running(tool: Tool, entry: str, seconds: float = TIME_LIMIT) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory(prefix=f"mkharness-{tool}-") as scratch:
        yield Runner(tool, entry, Path(scratch).resolve(), seconds)


def _end(process: subprocess.Popen[bytes]) -> None:
    """With its children, since kustomize runs git."""
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
