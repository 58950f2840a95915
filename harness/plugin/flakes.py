"""Bundles, plans and chaos."""

import pytest

from harness.plugin import bundles
from harness.plugin.extensions import add_extension


def add_options(parser: pytest.Parser) -> None:
    pass


def register(config: pytest.Config) -> None:
    config.pluginmanager.register(bundles.Bundles(config))
    add_extension(config, bundles.recording)
