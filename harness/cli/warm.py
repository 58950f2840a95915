"""`mkharness warm`."""

import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.errors import InfrastructureError

# For the reaper of a run that has just been killed, which holds a plane while it ends it.
_PATIENCE = 2.0


class Action(StrEnum):
    STATUS = "status"
    STOP = "stop"


def warm(action: Annotated[Action, typer.Argument(metavar="status|stop")]) -> None:
    """List or stop the control planes that --fleet-warm keeps between runs.

    `stop` exits with 1 if a run is using some. Those stop when that run ends.
    """
    from harness.machine.kept import kept_folders
    from harness.machine.workspace import remove_abandoned

    remove_abandoned()
    if not (folders := kept_folders()):
        typer.echo("No control planes are warm.")
    elif action is Action.STATUS:
        typer.echo("\n".join(map(_status, folders)))
    else:
        _stop(folders)


def _status(folder: Path) -> str:
    from harness.machine.kept import idle_record
    from harness.machine.process import private_megabytes
    from harness.machine.workspace import noted_processes

    size = private_megabytes(each.pid for each in noted_processes(folder))
    state = "in use"
    if record := idle_record(folder):
        state = f"idle, ends in {max(record['until'] - time.time(), 0):.0f} s: {record['about']}"
    return f"{folder}  {size:4} MB  {state}"


def _stop(folders: list[Path]) -> None:
    import psutil

    from harness.machine.kept import Lease, end_when_given_back
    from harness.machine.process import wait_until
    from harness.machine.workspace import noted_processes

    processes = {folder: noted_processes(folder) for folder in folders}

    def in_use() -> list[Path]:
        for lease in filter(None, map(Lease.take, folders)):
            lease.end()
        return [each for each in folders if each.exists()]

    for folder in folders:
        end_when_given_back(folder)
    with suppress(InfrastructureError):
        wait_until(lambda: not in_use(), "the control planes to stop", [], timeout=_PATIENCE)
    left = in_use()
    # They are init's children, and stay in the list of processes until it has noticed their end.
    psutil.wait_procs([each for folder in folders if folder not in left for each in processes[folder]], _PATIENCE)
    typer.echo(f"Control planes stopped: {len(folders) - len(left)}")
    if left:
        typer.echo(f"In use by a run, and stopping when it ends: {len(left)}")
        raise typer.Exit(1)
