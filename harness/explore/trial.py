"""One run of a test among many, and how it came out."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harness.explore.manners import EXACT, Manner

if TYPE_CHECKING:
    from harness.bundles.bundle import Bundle
    from harness.bundles.formats import Failure
    from harness.links.faults import Fault

SERVE_OPTION = "--fleet-serve-trials"


@dataclass(frozen=True, kw_only=True)
class Trial:
    test: str
    source: Path | None = None
    """A file that was not collected, which holds this one test."""
    faults: tuple[Fault, ...] = ()
    order: Path | None = None
    """A bundle, whose order of traffic to enforce."""
    manner: Manner = EXACT
    seed: int | None = None
    evidence: Path | None = None
    """Where its bundle goes, even if it passes."""


@dataclass(frozen=True, kw_only=True)
class TrialStatus:
    """What a trial's bundle cannot say."""

    skipped: bool = False
    died: bool = False
    text: str = ""


@dataclass(frozen=True)
class Result:
    trial: Trial
    bundle: Bundle | None
    """None if the test was skipped."""
    skip_reason: str = ""

    @property
    def failure(self) -> Failure | None:
        return self.bundle.manifest.failure if self.bundle else None

    @property
    def fired(self) -> tuple[Fault, ...]:
        hits = self.bundle.manifest.plan_hits if self.bundle else []
        # A process that died has not said, so any of them may have.
        return tuple(fault for index, fault in enumerate(self.trial.faults) if not hits or hits[index])

    def shows(self, failure: Failure | None) -> bool:
        """Whether it failed in that same way; given None, in any way."""
        return self.failure is not None and (failure is None or self.failure.signature == failure.signature)
