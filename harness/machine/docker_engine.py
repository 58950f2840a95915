"""The Docker engine, and which of its containers belong to which run.

Run as a module, it removes the containers of the workspace that it is given.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import docker.errors
from testcontainers.core.docker_client import DockerClient

from harness.errors import InfrastructureError, InputError
from harness.machine.workspace import is_alive

WORKSPACE_LABEL = "mkharness.workspace"
_OWNER_LABEL = "mkharness.owner"
# Each running container holds one connection, for its log.
_CONNECTIONS = 64


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except (docker.errors.DockerException, OSError) as error:
        raise InfrastructureError(f"Docker failed to {doing}: {getattr(error, 'explanation', '') or error}") from None


class Engine:
    """testcontainers' client, without its DockerContainer, whose reaper needs a registry and is set process-wide."""

    def __init__(self, alternative: str = "use --fleet-backend=process, which needs none") -> None:
        try:
            self._testcontainers = DockerClient(max_pool_size=_CONNECTIONS)
            self.client: Any = self._testcontainers.client
            self.info: dict[str, Any] = self.client.info()
        except (docker.errors.DockerException, OSError) as error:
            raise InfrastructureError(
                f"no Docker engine answers at {os.environ.get('DOCKER_HOST') or 'the default socket'} ({error}). "
                f"Start Docker as one that you may use, or point DOCKER_HOST at it, or {alternative}."
            ) from None

    def require_this_machine(self) -> None:
        """The apiserver calls webhooks on our loopback, and reads its keys from our temporary folder."""
        rootless = any("rootless" in option for option in self.info.get("SecurityOptions") or ())
        if rootless or self.info["KernelVersion"] != os.uname().release:
            raise InfrastructureError(
                f"this Docker engine ({'rootless' if rootless else self.info['OperatingSystem']}) does not share this "
                "machine's loopback. Point DOCKER_HOST at one that runs here as root, or use --fleet-backend=process."
            )

    def image(self, name: str, option: str) -> Any:
        """An image that the user named, pulled unless the engine has it."""
        try:
            with suppress(docker.errors.ImageNotFound):
                return self.client.images.get(name)
            print(f"Pulling {name}", file=sys.stderr)
            return self.client.images.pull(name)
        except docker.errors.DockerException as error:
            reason = getattr(error, "explanation", "") or error
            raise InputError(
                option, f"cannot pull {name}: {reason}. Check the name, or `docker load` it first."
            ) from None

    def create(self, image: str, workspace: Path, **options: Any) -> Any:
        labels = {WORKSPACE_LABEL: str(workspace), _OWNER_LABEL: _owner()}
        return self._testcontainers.create(image, labels=labels, use_config_proxy=False, **options)

    def start(self, container: Any) -> None:
        self._testcontainers.start(container)

    def remove_containers(self, workspace: Path | None = None) -> None:
        """Those of one workspace or, by default, those of this user's runs that are no longer alive."""
        for container in self.client.api.containers(all=True, filters={"label": f"{_OWNER_LABEL}={_owner()}"}):
            folder = Path(container["Labels"][WORKSPACE_LABEL])
            if folder == workspace if workspace else not is_alive(folder):
                # Another run may be removing it too.
                with suppress(docker.errors.APIError):
                    self.client.api.remove_container(container["Id"], force=True, v=True)

    def close(self) -> None:
        self.client.close()


def _owner() -> str:
    """Only a run of the same user, with the same view of the files, can tell whether a workspace is alive."""
    return f"{os.getuid()}@{socket.gethostname()}:{os.stat('/').st_dev}"


if __name__ == "__main__":
    with closing(Engine()) as engine:
        engine.remove_containers(Path(sys.argv[1]))
