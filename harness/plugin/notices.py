"""Saying that something could not be kept, without changing any test's result."""

import warnings

import pytest


def notify(config: pytest.Config, text: str, test: str = "") -> None:
    """It goes in the summary of warnings, past the filters: under `-W error`, a warning from a hook ends the run."""
    message = warnings.WarningMessage(pytest.PytestWarning(text), pytest.PytestWarning, "multikueue-harness", 0)
    config.hook.pytest_warning_recorded.call_historic(
        kwargs={"warning_message": message, "when": "runtest", "nodeid": test, "location": None}
    )
