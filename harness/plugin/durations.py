"""The file of how long each test took, and dividing tests into shards by it."""

import json
import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.errors import InputError

FORMAT_VERSION = 1
_MOST_BYTES = 32 * 2**20
_MOST_SECONDS = 10**6
# So that tests which take no time are still spread evenly.
_LEAST_SECONDS = 0.01
_REMEDY = "write it anew with --fleet-store-durations"


def read_durations(path: Path) -> dict[str, float]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(path, f"is over {_MOST_BYTES // 2**20} MiB; {_REMEDY}")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}; check the path") from None
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"is not JSON ({error}); {_REMEDY}") from None
    if not isinstance(document, dict) or document.get("version") != FORMAT_VERSION:
        raise InputError(path, f"this release reads format {FORMAT_VERSION}; {_REMEDY}", field="version")
    if not isinstance(seconds := document.get("seconds"), dict):
        raise InputError(path, f"must map test ids to seconds; {_REMEDY}", field="seconds")
    for test, value in seconds.items():
        if type(value) not in (int, float) or not 0 <= value <= _MOST_SECONDS:
            raise InputError(path, f"{value!r:.40} is not a number of seconds; {_REMEDY}", field=f"seconds: {test}")
    return seconds


def write_durations(path: Path, seconds: Mapping[str, float]) -> None:
    document = {"version": FORMAT_VERSION, "seconds": {test: round(seconds[test], 2) for test in sorted(seconds)}}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1) + "\n", "utf-8")


def divide(tests: Iterable[str], seconds: Mapping[str, float], count: int) -> list[set[str]]:
    """Longest first, each to the lightest shard. Their order plays no part, so every machine gets the same shards."""
    distinct = set(tests)
    usual = statistics.median([seconds[test] for test in distinct if test in seconds] or [1])
    weights = {test: max(seconds.get(test, usual), _LEAST_SECONDS) for test in distinct}
    shards: list[set[str]] = [set() for _ in range(count)]
    loads = [0.0] * count
    for test in sorted(distinct, key=lambda test: (-weights[test], test)):
        lightest = loads.index(min(loads))
        shards[lightest].add(test)
        loads[lightest] += weights[test]
    return shards
