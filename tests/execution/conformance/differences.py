"""Every way in which a stand-in is known to differ from the real thing. docs/standins.md has a row for each."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True, kw_only=True)
class Difference:
    title: str
    reason: str
    facts: tuple[str, ...]
    """Patterns for the facts that differ. Each must match one whenever the scenario `shown_by` compares."""
    shown_by: str
    everywhere: bool = False
    """Whether other scenarios may show it too."""


DIFFERENCES = (
    Difference(
        title="Messages",
        reason="A stand-in shows the test's `message`, or words of its own. The real ones write theirs",
        facts=("*: status.*conditions.*.message", "RayJob *: status.message"),
        shown_by="test_path[K8sJobMode-SUBMISSION_FAILED]",
        everywhere=True,
    ),
    Difference(
        title="The head pod's name and address",
        reason="There is no pod",
        facts=("Ray*: status.*head.podName", "Ray*: status.*head.podIP", "Ray*: status.*head.serviceIP"),
        shown_by="test_a_raycluster_is_scaled",
        everywhere=True,
    ),
    Difference(
        title="The submitter's command",
        reason="Nothing would run it",
        facts=("Job train: *.containers.0.command.*", "Job train: *.containers.0.args.*"),
        shown_by="test_path[pending]",
        everywhere=True,
    ),
)


def judged(disagreements, scenario):
    """A line for each disagreement that is not listed, and for each that is listed for this scenario but absent."""
    due = [pattern for each in DIFFERENCES if each.shown_by == scenario for pattern in each.facts]
    allowed = [*due, *(pattern for each in DIFFERENCES if each.everywhere for pattern in each.facts)]
    unlisted = [
        f"{fact} is {ours!r} on the stand-ins, and {theirs!r} on the real side"
        for fact, (ours, theirs) in disagreements.items()
        if not any(fnmatchcase(fact, pattern) for pattern in allowed)
    ]
    absent = [each for each in due if not any(fnmatchcase(fact, each) for fact in disagreements)]
    return [*unlisted, *(f"{each} no longer differs; take it out of the table" for each in absent)]
