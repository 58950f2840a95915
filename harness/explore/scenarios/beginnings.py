"""How each new scenario starts: with settings drawn at random, or on the way to a state that has seldom been seen."""

import random

from harness.errors import InputError
from harness.explore.scenarios.choices import explorable_kinds
from harness.explore.scenarios.coverage import Rut, appeal
from harness.explore.scenarios.errand import Errand
from harness.explore.scenarios.journal import Journal
from harness.explore.scenarios.scenario import Overrides, Scenario
from harness.systems.spec import FleetSpec

_CHANCE_OF_A_PATH = 0.4
_LONGEST_PATH = 16
# The kinds that the suites dwell on, and that differ most in how they are dispatched.
_CHIEF_KINDS = ("Job", "RayJob", "JobSet", "TrainJob")


class Beginnings:
    def __init__(self, spec: FleetSpec, journal: Journal, seed: int) -> None:
        self._spec, self._journal = spec, journal
        self._dice = random.Random(f"{seed} {journal.runs}")
        self._kinds = [each.name for each in explorable_kinds(spec)]
        source = f"the topology {spec.settings.topology}"
        if not self._kinds:
            raise InputError(source, "has no kind that can be explored; add one, such as Job", field="kinds")
        if not spec.topology.operators:
            raise InputError(source, "is false, so no job would run; remove it", field="operators")
        if spec.topology.is_own and not spec.topology.default_queue:
            raise InputError(source, "is missing; name the LocalQueue that the jobs should go to", field="queue")

    def next(self) -> Errand:
        dice, known = self._dice, self._journal.coverage
        paths = {state: path for state, path in self._journal.paths.items() if len(path.steps) <= _LONGEST_PATH}
        ruts = [Rut(each.scenario.recipe, each.seen) for each in self._journal.findings if each.is_settled]
        if paths and dice.random() < _CHANCE_OF_A_PATH:
            weights = [
                appeal(ruts, frozenset(), it.recipe) / (1 + known.states[state]) ** 2 for state, it in paths.items()
            ]
            [start] = dice.choices([*paths.values()], weights)
            further = dice.randint(2, 5)
        else:
            start, further = Scenario(overrides=self._overrides()), dice.randint(4, 9)
        return Errand(scenario=start, further=further, seed=dice.getrandbits(32), known=known, ruts=ruts)

    def _overrides(self) -> Overrides:
        """What the user has set stays as it is."""
        dice, spec, topology = self._dice, self._spec, self._spec.topology
        is_configured = (
            topology.kueue_config or spec.settings.kueue_config or any(each.apply for each in topology.clusters)
        )
        if is_configured or topology.is_own or topology.system == "none":
            return Overrides()
        weights = [4 if each in _CHIEF_KINDS else 1 for each in self._kinds]
        kinds = [
            *dice.choices(self._kinds, weights, k=dice.randint(1, 2)),
            *["Job"] * ("Job" in self._kinds and dice.random() < 0.4),
        ]
        drawn = {
            "kinds": None if topology.reconcilers or topology.objects else tuple(dict.fromkeys(kinds)),
            "workers": 1 if spec.settings.topology == "default" and dice.random() < 0.1 else None,
            "worker_lost_timeout": topology.worker_lost_timeout is None and dice.choice([None, None, 2, 10]),
            "gc_interval": topology.gc_interval is None and 3,
            "dispatcher": topology.dispatcher is None and dice.random() < 0.15 and "incremental",
        }
        return Overrides.model_validate({name: value for name, value in drawn.items() if value})
