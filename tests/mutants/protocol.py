"""What a runner and its pytest process have in common."""

from dataclasses import dataclass
from enum import Enum, auto

SOCKET = "requests"


class Outcome(Enum):
    PASSED = auto()
    """Or skipped: nothing was noticed."""
    FAILED = auto()
    NO_FLEET = auto()
    INFRASTRUCTURE = auto()


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    text: str = ""
    seconds: float = 0.0
    arcs: frozenset = frozenset()
    """If it was measured, each step that the reference took, as (file's name, from line, to line)."""


class CannotJudge(Exception):
    """The run ends with this message, and with no count."""
