"""`mkharness compare`."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.errors import InputError
from harness.plugin.invocation import suite_arguments

_SYSTEM = "`reference` or a Kueue binary, then its own manifests after commas; or a .json file from --fleet-results."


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

    Further arguments go to pytest on both sides. Exits with 1 if anything differs, or fails on both; else with 0.

    \b
    mkharness compare old/kueue,old/kueue.yaml new/kueue,new/kueue.yaml --fleet-manifests operators/ -n 2
    """
    from harness.comparison.differences import not_ignored, object_differences, outcome_differences
    from harness.comparison.results import read_results

    commands = [_command(side, context.args, out / name) for name, side in (("a", a), ("b", b))]
    # A mistake on the second side should not cost the whole run of the first.
    for side, command in zip((a, b), commands, strict=True):
        if command:
            _run(side, [*command, "--collect-only"], quietly=True)
    first, second = (
        read_results(_run_for_results(side, command, out / name) if command else Path(side))
        for name, side, command in zip("ab", (a, b), commands, strict=True)
    )
    typer.echo(f"\nA: {first.system}, {len(first.tests)} tests\nB: {second.system}, {len(second.tests)} tests")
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
    raise typer.Exit(int(differs))


def _command(side: str, arguments: list[str], folder: Path) -> list[str]:
    """The pytest command that tests this side. Empty if its results are already in a file."""
    system, *manifests = side.split(",")
    for path in manifests if system == "reference" else [system, *manifests]:
        if not Path(path).expanduser().exists():
            raise InputError(path, f"does not exist; a system is {_SYSTEM}")
    if side.endswith(".json") and not manifests:
        return []
    own = [] if system == "reference" else [f"--kueue-binary={system}"]
    own += [f"--fleet-manifests={path}" for path in manifests]
    return [sys.executable, "-m", "pytest", *suite_arguments([*own, f"--fleet-artifacts={folder}", *arguments])]


def _run_for_results(side: str, command: list[str], folder: Path) -> Path:
    results = folder.with_suffix(".json")
    _run(side, [*command, f"--fleet-results={results}"], quietly=False)
    return results


def _run(side: str, command: list[str], *, quietly: bool) -> None:
    done = subprocess.run(command, capture_output=quietly, text=True)
    if done.returncode not in (0, 1):
        said = f":\n{(done.stderr or done.stdout).strip()}" if quietly else "; see above"
        raise InputError(side, f"pytest could not run the tests (exit code {done.returncode}){said}")
