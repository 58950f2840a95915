"""The pytest command line that runs the bundled suites."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from harness.paths import bundled_root

# Our commands import the harness before pytest does. Installed from a wheel, pytest would warn of that in every run.
ALREADY_IMPORTED = "-Wignore:Module already imported so cannot be rewritten; harness"


def suite_arguments(arguments: Sequence[str]) -> list[str]:
    """Test ids start with `suites/` wherever the suites are installed, so that they mean the same everywhere."""
    root = bundled_root()
    # `--deselect` takes the start of a test's id, and would match nothing with a whole path.
    located = [
        str(root / each) if names_bundled_suite(each) and option != "--deselect" else each
        for option, each in pairwise(["", *arguments])
    ]
    # The suites may be installed where nothing can be written.
    no_cache = [] if Path.cwd() == root else ["-p", "no:cacheprovider"]
    own_config = ["-c", str(root / "suites" / "pytest.ini"), f"--rootdir={root}", f"--confcutdir={root}"]
    return ["--fleet-suites", *own_config, *no_cache, *located]


def names_bundled_suite(argument: str) -> bool:
    path = Path(argument.partition("::")[0])
    return path.parts[:1] == ("suites",) and (bundled_root() / path).exists()
