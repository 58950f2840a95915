"""Sorting failures into findings, one to a cause, and keeping their files up to date."""

from collections.abc import Callable

from harness.bundles.bundle import Bundle
from harness.explore.scenarios import known_bugs
from harness.explore.scenarios.journal import Finding
from harness.explore.scenarios.runs import Outcome
from harness.explore.scenarios.scenario import Scenario, recipe_of
from harness.explore.scenarios.shrinking import Case
from harness.explore.scenarios.symptoms import Symptom
from harness.explore.scenarios.writing import Folder, name_for

# For one symptom: with scenarios that turn out unsteady, and with those that earlier findings do not explain.
_MOST_ATTEMPTS = 3


class Findings:
    def __init__(self, found: list[Finding], folder: Folder, version: str | None, say: Callable[[str], None]) -> None:
        self.all = found
        self.in_hand: list[Finding] = []
        """Those that are being inquired into."""
        self._put_off: list[Finding] = []
        self._folder, self._version, self._say = folder, version, say
        self._known = known_bugs.known_bugs()

    def next_to_inquire(self, *, has_time: bool) -> Finding | None:
        """Those come first that no test is likely to explain, then new symptoms, and then short scenarios."""
        # The symptoms of one job in one run mostly have one cause, which the first inquiry will show.
        taken = [(each.origin, each.symptom.job) for each in [*self.in_hand, *self._put_off]]
        waiting = [each for each in self.all if (each.origin, each.symptom.job) not in taken]
        due = [
            each
            for each in waiting
            if each.status == "open" or (has_time and each.status == "confirmed" and not each.is_shrunk)
        ]
        return min(due, key=self._place_in_line, default=None)

    def take(self, outcome: Outcome, run: int, *, is_new: bool) -> None:
        """`is_new` is for a scenario that was made up, and not derived from another while shrinking."""
        for symptom in outcome.symptoms.values():
            same = [each for each in self.all if symptom.gist in (each.symptom.gist, *(gist for gist, _ in each.alike))]
            unsettled = [each for each in same if each.status != "confirmed"]
            explaining = [each for each in same if self._explains(each, symptom, outcome.scenario)]
            has_tries = self._attempts_on(symptom.gist) < _MOST_ATTEMPTS
            if not same or (is_new and has_tries and not unsettled and not explaining):
                self._add(symptom, outcome, run)
                continue
            finding = (explaining or unsettled or same)[0]
            finding.seen += is_new
            is_shorter = finding.status == "open" and len(outcome.scenario.steps) < len(finding.scenario.steps)
            is_another_chance = finding.status == "unsteady" and is_new and has_tries
            if (is_shorter or is_another_chance) and not any(finding is each for each in self.in_hand):
                finding.status, finding.origin = "open", run
                finding.symptom, finding.scenario = symptom, outcome.scenario
                self._write(finding, outcome.bundle)

    def advance(self, finding: Finding, case: Case, latest: Outcome) -> None:
        """Keep a shorter scenario at once, so that an interrupt loses nothing."""
        if finding.status == "open" and case.best != finding.scenario and case.symptom.gist in latest.symptoms:
            finding.symptom, finding.scenario = case.symptom, case.best
            self._write(finding, latest.bundle)

    def conclude(self, finding: Finding, case: Case, confirmed: Outcome | None) -> None:
        if case.is_cut_short:
            self._put_off.append(finding)
            return
        finding.attempts += 1
        if not confirmed:
            if finding.status == "open":
                finding.status, finding.scenario = "unsteady", case.best
                self._write(finding, None)
            finding.is_shrunk = True
            return
        self._folder.remove(finding)
        finding.symptom, finding.scenario = confirmed.symptoms[case.symptom.gist], case.best
        finding.status, finding.is_shrunk = "confirmed", case.is_shrunk
        finding.known = self._known_as(finding.symptom, finding.scenario)
        if kin := next((each for each in self.all if each is not finding and self._is_one_cause(each, finding)), None):
            self._merge(finding, kin)
            return
        # What the shortest test shows besides follows from the same steps.
        for other in [
            each for each in self.all if each.status != "confirmed" and each.symptom.gist in confirmed.symptoms
        ]:
            if self._known_as(other.symptom, finding.scenario) in ("", finding.known) and not any(
                other is each for each in self.in_hand
            ):
                self._folder.remove(other)
                self._merge(other, finding, finding.scenario)
        finding.name = name_for(finding.symptom, finding.scenario, self._folder.names)
        self._write(finding, confirmed.bundle)
        self._say(f"Wrote {self._folder.test_of(finding)}")

    def _place_in_line(self, finding: Finding) -> tuple[bool, int, int]:
        recipe = recipe_of(each for each in finding.scenario.steps if each.job in (None, finding.symptom.job))
        is_in_a_rut = any(each.is_settled and frozenset() < each.scenario.recipe <= recipe for each in self.all)
        return is_in_a_rut, self._attempts_on(finding.symptom.gist), len(finding.scenario.steps)

    def _add(self, symptom: Symptom, outcome: Outcome, run: int) -> None:
        finding = Finding(name=name_for(symptom, None, self._folder.names), symptom=symptom, scenario=outcome.scenario)
        finding.origin = run
        self.all.append(finding)
        self._write(finding, outcome.bundle)
        self._say(f"Found: {symptom.text[:300]}")

    def _write(self, finding: Finding, bundle: Bundle | None) -> None:
        finding.known = self._known_as(finding.symptom, finding.scenario)
        self._folder.write(finding, bundle)

    def _merge(self, finding: Finding, kin: Finding, scenario: Scenario | None = None) -> None:
        kin.alike = [*kin.alike, (finding.symptom.gist, scenario or finding.scenario), *finding.alike]
        kin.seen += finding.seen
        kin.known = kin.known or finding.known
        self.all[:] = [each for each in self.all if each is not finding]

    def _is_one_cause(self, earlier: Finding, new: Finding) -> bool:
        if earlier.status != "confirmed":
            return False
        if earlier.known and new.known:
            return earlier.known == new.known
        ways, steps = [(earlier.symptom.gist, earlier.scenario), *earlier.alike], new.scenario
        is_same_symptom = any(gist == new.symptom.gist and way.families <= steps.families for gist, way in ways)
        is_same_steps = any((way.recipe, way.kinds) == (steps.recipe, steps.kinds) for _, way in ways)
        return (is_same_symptom and earlier.known == new.known) or (is_same_steps and bool(steps.recipe))

    def _explains(self, finding: Finding, symptom: Symptom, scenario: Scenario) -> bool:
        ways = [(finding.symptom.gist, finding.scenario), *finding.alike]
        return finding.status == "confirmed" and any(
            gist == symptom.gist and it.families <= scenario.families for gist, it in ways
        )

    def _attempts_on(self, gist: str) -> int:
        merged = sum(other == gist for each in self.all for other, _ in each.alike)
        return merged + sum(each.attempts for each in self.all if each.symptom.gist == gist)

    def _known_as(self, symptom: Symptom, scenario: Scenario) -> str:
        return str(known_bugs.match(self._known, self._version, symptom.gist, scenario) or "")
