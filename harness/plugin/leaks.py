"""Exposing leaked global state."""

import pytest

from harness.plugin import order_record


def add_options(parser: pytest.Parser) -> None:
    order_record.add_options(parser)


def register(config: pytest.Config) -> None:
    order_record.register(config)
