"""Recognising the bugs of Kueue's that the manual lists."""

import re
import tomllib

from harness.explore.scenarios.scenario import Scenario
from harness.paths import clusters_folder
from harness.topology.schema import Section


class KnownBug(Section):
    title: str
    report: int | None = None
    fixed_in: str = ""
    symptom: re.Pattern[str]
    moves: tuple[re.Pattern[str], ...] = ()

    def __str__(self) -> str:
        return f"{self.title} (#{self.report})" if self.report else self.title


def known_bugs() -> list[KnownBug]:
    return [
        KnownBug(**each) for each in tomllib.loads((clusters_folder() / "known_bugs.toml").read_text("utf-8"))["bug"]
    ]


def match(bugs: list[KnownBug], version: str | None, gist: str, scenario: Scenario) -> KnownBug | None:
    """With no `version` the system is not Kueue. In a release that has the fix, the same symptom is news."""
    steps = [
        " ".join(str(each) for each in step.model_dump(exclude_defaults=True, exclude={"depth", "job"}).values())
        for step in scenario.steps
    ]
    for bug in bugs if version else ():
        is_fixed = bug.fixed_in and _numbers(str(version)) >= _numbers(bug.fixed_in)
        if not is_fixed and bug.symptom.search(gist) and all(any(map(move.search, steps)) for move in bug.moves):
            return bug
    return None


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)[:3]]
