"""The arguments of the commands that open one fleet, with no pytest."""

import argparse
import sys
from pathlib import Path

from harness.settings import OPTIONS, Settings


def parse(parser: argparse.ArgumentParser, arguments: list[str]) -> tuple[Settings, argparse.Namespace]:
    """`parser` has the command's own arguments, among them `topology`."""
    options = [each for each in OPTIONS if not each.needs_pytest]
    for option in options:
        parser.add_argument(option.flag, **option.argument)
    parsed, here = parser.parse_args(arguments), Path.cwd()
    sys.path.append(str(here))  # As for the pytest processes that these commands start.
    given = vars(parsed)
    given["fleet_topology"] = given["fleet_topology"] or given["topology"]
    typed = [each for each in options if given[each.key] is not None]
    return Settings.of({each.name: each.parse(given[each.key], each.flag, here) for each in typed}, here), parsed
