"""From the faults of a failing run to the fewest that bring the same failure about, time after time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from harness.explore.runners import Runners
from harness.explore.trial import Result
from harness.links.faults import Fault

Faults = tuple[Fault, ...]
CONFIRMATIONS = 5
# A test that also fails by chance would otherwise talk us out of the fault that makes it fail every time.
_REPEATS = 2


@dataclass(frozen=True)
class Shrunk:
    result: Result
    """A failing run of the smallest plan."""
    reproduced: int
    """Of `CONFIRMATIONS` further runs."""


def shrink(runners: Runners, found: Result, say: Callable[[str], None]) -> Shrunk:
    def attempts(plans: Sequence[Faults]) -> Iterator[Result]:
        return runners.run(replace(found.trial, faults=plan) for plan in plans)

    def fails_reliably(first: Result) -> bool:
        return first.shows(found.failure) and all(
            each.shows(found.failure) for each in attempts([first.fired] * _REPEATS)
        )

    def confirmed(faults: Faults) -> Shrunk:
        same = [each for each in attempts([faults] * CONFIRMATIONS) if each.shows(found.failure)]
        say(f"confirming: failed the same way in {len(same)} of {CONFIRMATIONS} runs")
        return Shrunk(same[-1] if same else smallest, len(same))

    smallest = replace(found, trial=replace(found.trial, faults=found.fired))
    for _ in range(2):
        while smaller := next(filter(fails_reliably, attempts(_parts_of(smallest.trial.faults))), None):
            smallest = replace(smaller, trial=replace(smaller.trial, faults=smaller.fired))
            say(f"shrinking: {len(smallest.trial.faults)} of the {len(found.trial.faults)} faults are enough")
        best = confirmed(smallest.trial.faults)
        if best.reproduced < CONFIRMATIONS and (firmer := _firmer(smallest.trial.faults)) != smallest.trial.faults:
            say("trying again with longer holds")
            best = max(best, confirmed(firmer), key=lambda each: each.reproduced)
        # A plan that fails only sometimes may have kept a fault by bad luck, so it gets a second round.
        if best.reproduced == CONFIRMATIONS or len(smallest.trial.faults) < 2:
            break
        smallest = best.result
    return best


def _parts_of(faults: Faults) -> list[Faults]:
    """None, then each alone, since one is usually enough, and then all but one."""
    alone = [(each,) for each in faults]
    without = [faults[:index] + faults[index + 1 :] for index in range(len(faults))]
    return [each for each in dict.fromkeys([(), *alone, *without]) if len(each) < len(faults)]


def _firmer(faults: Faults) -> Faults:
    """Held events reach a controller in a burst, of which it may or may not see each one. A relist leaves no doubt."""

    def firmer(fault: Fault) -> Fault:
        then = "expire-watch" if fault.action == "hold-events" else fault.then
        return fault.model_copy(update={"quiet": fault.quiet and 2 * fault.quiet, "then": then})

    return tuple(map(firmer, faults))
