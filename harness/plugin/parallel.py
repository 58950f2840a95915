"""What a run needs to go unattended in CI: shards, remote workers, and an end to hung tests."""

import pytest

from harness.plugin.ci import hangs, orphans, remote, shards


def add_options(parser: pytest.Parser) -> None:
    shards.add_options(parser)


def register(config: pytest.Config) -> None:
    for part in (shards, remote, hangs, orphans):
        part.register(config)
