"""`mkharness page`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.errors import InputError
from harness.paths import MANIFEST


def page(
    location: Annotated[Path, typer.Argument(metavar="FOLDER", help="A bundle, or a folder with bundles below it.")],
) -> None:
    """Draw each bundle's page anew, with an index for a folder of them, and print the path to open.

    It is for bundles of an earlier release, those of a run that was killed, and those of several CI jobs together.
    """
    from harness.bundles.bundle import TIMELINE, bundles_in, open_bundle
    from harness.bundles.page.index import entry_of, write_index
    from harness.bundles.page.presenting import present

    entries = []
    for bundle in (each for each in map(open_bundle, bundles_in(location)) if each.manifest.outcome != "passed"):
        present(bundle)
        entries.append(entry_of(open_bundle(bundle.folder)))  # Without its events, which may be many.
    if not entries:
        raise InputError(location, f"holds no {MANIFEST} of a failure; give the folder that a failed test named")
    typer.echo(location / TIMELINE if (location / MANIFEST).is_file() else write_index(location, entries))
