"""`mkharness components`."""

import json
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from harness.jobs.components import Demand

_FIRST_COLUMNS = ("cpu", "memory")


def components(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Manifests, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a list with one entry for each job.")] = False,
    kind: Annotated[
        list[str] | None, typer.Option("--fleet-kind", metavar="MODULE:CLASS", help="A job kind of your own.")
    ] = None,
) -> None:
    """Show what each job in these manifests would take from a quota, by component. Needs no cluster.

    Training runtimes, RuntimeClasses and LimitRanges are taken from the same files.
    Exits with 2, and prints no figures, if a job cannot be read or there is none.
    """
    from harness.jobs.components import survey
    from harness.jobs.registry import known_kinds

    kinds = known_kinds(kind or (), "--fleet-kind")
    found = survey(files, kinds)
    for path in found.jobless:
        typer.echo(f"mkharness: {path}: holds no job of a known kind", err=True)
    for error in found.errors:
        typer.echo(f"mkharness: {error}", err=True)
    if not found.demands and not found.errors:
        typer.echo(f"The kinds are {', '.join(each.name for each in kinds)}; --fleet-kind adds one.", err=True)
        typer.echo(
            "A Pod, a Deployment or their like is a job only with the label kueue.x-k8s.io/queue-name.", err=True
        )
    if found.errors or not found.demands:
        raise typer.Exit(2)
    if as_json:
        typer.echo(json.dumps([each.as_json() for each in found.demands], indent=2))
    else:
        typer.echo("\n\n".join(map(_table, found.demands)))


def _table(demand: "Demand") -> str:
    title = _printable(f"{demand.kind.name} {demand.name}")
    if not demand.components:
        return f"{title}\n  takes nothing: it runs on pods that exist already"
    resources = sorted(demand.total, key=lambda name: (name not in _FIRST_COLUMNS, name))
    lines = [(each.name, each.count, each.total) for each in demand.components]
    lines.append(("total", sum(each.count for each in demand.components), demand.total))
    rows = [["component", "pods", *resources]]
    rows += [[name, str(count), *(_shown(each, total.get(each)) for each in resources)] for name, count, total in lines]
    rows = [[_printable(cell) for cell in row] for row in rows]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n  ".join([title, *("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)])


def _shown(resource: str, amount: Fraction | None) -> str:
    from harness.kube.quantities import format_amount

    if amount is None:
        return "-"
    exact = format_amount(resource, amount)
    return f"{exact} (~{float(amount) / 2**30:.1f}Gi)" if resource == "memory" and len(exact) > 8 else exact


def _printable(text: str) -> str:
    """A name from a file must not be able to send the terminal commands."""
    return text if text.isprintable() else ascii(text)
