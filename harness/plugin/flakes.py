"""Bundles, plans and chaos."""

import pytest


def add_options(parser: pytest.Parser) -> None:
    pass


def register(config: pytest.Config) -> None:
    pass
