"""Control planes in containers, one per program."""

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import docker.errors
from docker.types import LogConfig, Mount

from harness.downloads.binaries import resolve_binaries
from harness.downloads.images import binaries_in, build_image
from harness.errors import InfrastructureError
from harness.machine import docker_engine
from harness.machine.docker_engine import Engine, engine_errors
from harness.machine.process import Program, tail_of
from harness.machine.workspace import Workspace
from harness.planes.backend import program_environment

# What `docker run` exits with when the engine itself fails.
_ENGINE_FAILED = 125
_KILL_TIMEOUT = 30.0


class ContainerBackend:
    """The containers are on the host's network and listen on its loopback, so no port is published."""

    def __init__(self, workspace: Workspace, *, kubernetes: str | None = None, image: str | None = None) -> None:
        self._workspace = workspace
        self._engine = Engine()
        with ExitStack() as on_failure, engine_errors("prepare the control planes' image"):
            on_failure.callback(self._engine.close)
            self._engine.require_this_machine()
            self._engine.remove_containers()
            workspace.if_killed([sys.executable, "-m", docker_engine.__name__, str(workspace.folder)])
            if image:
                self._image = self._engine.image(image, "--fleet-image").id
                self.binaries = binaries_in(self._engine, image, workspace.folder)
            else:
                self.binaries = resolve_binaries(kubernetes)
                self._image = build_image(self._engine, self.binaries, workspace.folder)
            on_failure.pop_all()

    def start(self, binary: Path, arguments: Sequence[str], folder: Path) -> Program:
        shared = str(self._workspace.folder)
        with engine_errors(f"start {binary.name}"):
            container = self._engine.create(
                self._image,
                self._workspace.folder,
                entrypoint=[binary.name, *arguments],
                environment=program_environment(folder),
                working_dir=str(folder),
                network="host",
                mounts=[Mount(shared, shared, type="bind")],
                # As the user, so that the user can remove what it writes.
                user=f"{os.getuid()}:{os.getgid()}",
                security_opt=["no-new-privileges"],
                # The engine's default driver may be one whose logs cannot be read back.
                log_config=LogConfig(type="json-file"),
            )
            self._engine.start(container)
        return ContainerProgram(binary.name, container, folder / f"{binary.name}.log")

    def close(self) -> None:
        with suppress(docker.errors.DockerException, OSError):
            self._engine.remove_containers(self._workspace.folder)
        self._engine.close()


class ContainerProgram:
    """A thread follows the container's output to its end, so asking whether it runs costs no request."""

    def __init__(self, name: str, container: Any, log: Path) -> None:
        self.name = name
        self.log = log
        self._container = container
        self._exit_code: int | None = None
        self._trouble = ""
        log.touch()
        self._follower = threading.Thread(target=self._follow, name=f"mkharness follows {name}", daemon=True)
        self._follower.start()

    @property
    def pid(self) -> int:
        self._container.reload()
        return int(self._container.attrs["State"]["Pid"])

    def exit_code(self) -> int | None:
        return self._exit_code

    def log_tail(self) -> str:
        return tail_of(self.log) + self._trouble

    def kill(self) -> None:
        # The engine refuses if it has exited already.
        with suppress(docker.errors.DockerException, OSError):
            self._container.kill()
        self._follower.join(_KILL_TIMEOUT)
        with suppress(docker.errors.DockerException, OSError):
            self._container.remove(force=True, v=True)

    def _follow(self) -> None:
        code = _ENGINE_FAILED
        try:
            with engine_errors(f"follow {self.name}"), self.log.open("ab", buffering=0) as log:
                for output in self._container.logs(stream=True, follow=True):
                    log.write(output)
                code = self._container.wait()["StatusCode"]
        except InfrastructureError as error:
            self._trouble = f"\n{error}"
        finally:
            self._exit_code = code
