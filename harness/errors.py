"""The errors that the harness raises on its own account."""

from pathlib import Path


class HarnessError(Exception):
    """The base of `FleetError`, `InputError` and `InfrastructureError`. Its message needs no traceback."""


class InputError(HarnessError):
    """An argument, a file or an option is wrong. The message says where, what, and what to do."""

    def __init__(self, source: str | Path, problem: str, *, field: str = "") -> None:
        super().__init__(f"{source}: {field}: {problem}" if field else f"{source}: {problem}")


class ConfigurationError(InputError):
    """What was applied to a cluster would not work. For `mkharness check` this is a finding, and no bad input."""

    def __init__(self, cluster: str, subject: str, cause: str, file: str) -> None:
        super().__init__(file, cause, field=f"{subject} on {cluster}")
        self.cluster, self.subject, self.cause, self.file = cluster, subject, cause, file


class UnknownNameError(InputError, LookupError):
    """A call named something that nothing in the fleet could ever be."""


class WrongTypeError(InputError, TypeError):
    """A call was given a value, or a check, with which it could not check anything."""


class InfrastructureError(HarnessError):
    """A control plane, a download or the machine failed. It says nothing about the system under test."""


class UnavailableError(HarnessError):
    """The test needs something that this run does not have, so it is skipped with this reason."""


class FleetError(HarnessError):
    """The harness has a finding, such as a failed controller, a broken invariant or a fault that never fired.

    It ends the running wait. The test fails even if it catches the error, unless `Fleet.expect_problem` names it.
    """


class WaitTimeoutError(AssertionError):
    """A wait ran out. The message says what it waited for, and what it last saw on each cluster."""
