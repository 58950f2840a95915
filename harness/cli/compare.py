"""`mkharness compare`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.invocation import suite_arguments
from harness.errors import HarnessError, InputError
from harness.settings import is_version

if TYPE_CHECKING:
    from harness.explore.compare.results import Results
    from harness.machine.workspace import Workspace

_OF_ONE_SIDE = ("--kueue", "--kueue-binary", "--kueue-image", "--fleet-results")
_SYSTEM = "`reference`, a Kueue version or binary, then manifests after commas; or a .json file from --fleet-results."


def compare(
    context: typer.Context,
    a: Annotated[str, typer.Argument(help=_SYSTEM)],
    b: Annotated[str, typer.Argument(help="The same, for the other system.")],
    ignore: Annotated[
        list[str] | None, typer.Option(help="Leave out a test id or a `Kind field`; * matches anything. Repeatable.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where each side's results and evidence go.")] = Path(
        "fleet-artifacts/compare"
    ),
) -> None:
    """Run the suites on two systems, and report where outcomes and final objects differ.

    Further arguments go to pytest on both sides. Exits with 1 if anything differs or fails on both, with 2 if a side
    did not finish or no test passed on both, and else with 0.

    \b
    mkharness compare v0.18.1 v0.19.2 -n 2
    """
    from harness.explore.compare.differences import (
        has_compared_systems,
        judged_on_neither,
        not_ignored,
        object_differences,
        outcome_differences,
    )

    first, second = _results_of({"a": a, "b": b}, context.args, out)
    typer.echo()
    for side, results in (("A", first), ("B", second)):
        typer.echo(f"{side}: {results.system}, {len(results.tests)} tests\n   {results.operators}".rstrip())
    differs = False
    for title, find in (("Outcomes", outcome_differences), ("Final objects", object_differences)):
        found = find(first, second)
        shown = not_ignored(found, ignore or [])
        ignored = f" ({len(found) - len(shown)} ignored)" if len(shown) < len(found) else ""
        typer.echo(f"\n{title}: {len(shown) or 'no'} difference{'s' * (len(shown) != 1)}{ignored}")
        for difference in shown:
            typer.echo("\n".join(difference.lines()))
        differs |= bool(shown)
    if both := [test for test in first.failed if test in second.failed]:
        typer.echo("\nFailed on both, so not compared:\n  " + "\n  ".join(both))
        differs = True
    if neither := judged_on_neither(first, second):
        typer.echo("\nJudged on neither, so not compared:\n  " + "\n  ".join(neither))
    if not differs and not has_compared_systems(first, second, ignore or []):
        raise HarnessError("could not judge: no test of a fleet passed on both sides; give tests that both can run")
    raise typer.Exit(int(differs))


def _results_of(sides: dict[str, str], arguments: list[str], out: Path) -> "list[Results]":
    from harness.bundles.stored_options import joined
    from harness.machine.workspace import Workspace

    arguments = list(joined(arguments))
    if shared := [flag for each in arguments if (flag := each.partition("=")[0]) in _OF_ONE_SIDE]:
        raise InputError(shared[0], "would apply to both sides; name each system as an argument, and use --out")
    against_itself = set(sides.values()) == {"reference"}
    for_reference = [each for each in arguments if against_itself or not each.startswith("--kueue-")]
    commands = {
        name: _command(side, for_reference if side.split(",")[0] == "reference" else arguments, out / name)
        for name, side in sides.items()
    }
    # Before anything runs, since a run may write to the same file.
    results = {
        name: _finished(sides[name], Path(os.path.expanduser(sides[name]))) for name in sides if not commands[name]
    }
    if running := [name for name in sides if commands[name]]:
        with closing(Workspace()) as workspace:
            # A mistake on the second side should not cost the whole run of the first.
            for name in running:
                _run(workspace, sides[name], [*commands[name], "--collect-only"], quietly=True)
            for name in running:
                (path := out / f"{name}.json").unlink(missing_ok=True)
                _run(workspace, sides[name], [*commands[name], f"--fleet-results={path}"], quietly=False)
                if not path.exists():
                    raise InputError(sides[name], "pytest ended without results, so nothing can be compared; see above")
                results[name] = _finished(sides[name], path)
    return [results[name] for name in sides]


def _command(side: str, arguments: list[str], folder: Path) -> list[str]:
    """pytest's arguments to test this side. Empty if its results are already in a file."""
    system, *manifests = side.split(",")
    for path in manifests if system == "reference" or is_version(system) else [system, *manifests]:
        if not os.path.exists(os.path.expanduser(path)):
            raise InputError(path, f"does not exist; a system is {_SYSTEM}")
    if side.endswith(".json") and not manifests:
        return []
    own = [] if system == "reference" else [f"--kueue={system}" if is_version(system) else f"--kueue-binary={system}"]
    own += [f"--fleet-manifests={path}" for path in manifests]
    return suite_arguments([*own, f"--fleet-artifacts={folder}", *arguments])


def _run(workspace: "Workspace", side: str, arguments: list[str], *, quietly: bool) -> None:
    command = [sys.executable, "-m", "pytest", f"--basetemp={workspace.folder / 'tmp'}", *arguments]
    if quietly:
        log = workspace.new_folder("collection") / "pytest.log"
        process = workspace.spawn("pytest", command, log=log, environment=os.environ, cwd=Path.cwd())
        code, said = process.wait(), f":\n{process.log_tail().strip()}"
    else:
        code, said = workspace.start("pytest", command, output=None).wait(), "; see above"
    if code not in (0, 1):
        raise InputError(side, f"pytest could not run the tests (exit code {code}){said}")


def _finished(side: str, path: Path) -> "Results":
    from harness.explore.compare.results import read_results

    if (results := read_results(path)).unfinished or not results.tests:
        raise InputError(side, f"could not be judged: {results.unfinished or 'it ran no test'}; run it to its end")
    return results
