"""Which tests could notice a mutant, and which of them are likeliest to do so soon."""

from collections import Counter
from pathlib import Path

# How much more a step counts if it is in the mutant's own file.
_NEARBY = 5


def likeliest_first(mutant, baseline, killers=()):
    """`baseline` has each test's measured result. `killers` have killed a mutant of the same function."""
    file = Path(mutant.path).name

    def reaches(arcs):
        return any(name == file and (line in mutant.lines or not mutant.function) for name, _, line in arcs)

    left = {test: result for test, result in sorted(baseline.items()) if reaches(result.arcs)}
    frequency = Counter(arc for result in left.values() for arc in result.arcs)
    # A step that few of them take says most about what a test is for. It counts less each time that one is run.
    worth = {arc: (_NEARBY if arc[0] == file else 1) / count for arc, count in frequency.items()}
    families = set()

    def rank(test):
        promise = sum(map(worth.get, left[test].arcs)) / (0.5 + left[test].seconds)
        return _family(test) not in families, test in killers, promise

    while left:
        best = max(left, key=rank)
        yield best
        families.add(_family(best))
        for arc in left.pop(best).arcs:
            worth[arc] /= 2


def _family(test):
    return test.partition("[")[0]
