"""What `hunt` and `replay` share."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from harness.errors import InputError
from harness.plugin.invocation import names_bundled_suite, suite_arguments

if TYPE_CHECKING:
    from harness.flakes.runners import Runners

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-n", min=1, max=64, help="Runs at a time. [default: as cores and memory allow]"),
]
Limit = Annotated[float, typer.Option(min=1, help="Seconds after which a run counts as hung, and is stopped.")]

_GIB_PER_RUNNER = 3
_MOST_RUNNERS = 8
# Booting clusters for one more runner costs as much as several runs on warm ones.
_RUNS_PER_RUNNER = 5


def start_runners(test: str, options: Sequence[str], *, runs: int, jobs: int | None, limit: float) -> "Runners":
    import psutil

    from harness.flakes.runners import Runners

    arguments = suite_arguments([test, *options]) if names_bundled_suite(test) else [test, *options]
    room = int(psutil.virtual_memory().available / 2**30 / _GIB_PER_RUNNER)
    count = jobs or max(1, min(os.cpu_count() or 1, room, _MOST_RUNNERS, runs // _RUNS_PER_RUNNER))
    runners = Runners(arguments, count, limit=limit)
    if not runners.tests:
        with runners:
            raise InputError(test, "names no test that uses the `fleet` fixture; give one, such as path::test[id]")
    return runners
