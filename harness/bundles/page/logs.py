"""The lines of the executables' logs, on the clock of the history."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import orjson

from harness.bundles.bundle import Bundle
from harness.bundles.python_logs import LOG
from harness.links.records import Note
from harness.paths import ARRIVALS, LOGS

MOST_LINES = 20_000
"""Of each log, counted from its end."""
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+(?:Z|[+-]\d\d:?\d\d)")
_ARRIVAL = re.compile(r"^(\d+) (\d+\.\d+)$", re.M)
_LONGEST_LINE, _WHERE_STAMPS_ARE = 4000, 60
_ROUTINE_FIELDS = ("level", "ts", "msg", "caller", "logger", "stacktrace", "reconcileID", "replica-role")


def log_lines(bundle: Bundle) -> Iterator[Note]:
    """A line is dated as it says itself, or else by when it was read, which is up to 20 ms later."""
    zero = datetime.fromisoformat(bundle.manifest.started).timestamp()
    for path in sorted((bundle.folder / LOGS).glob("*@*.log")):
        counts, arrivals = _arrivals(path.with_suffix(ARRIVALS))
        lines, time = path.read_text("utf-8", "replace").split("\n"), zero
        for number, line in [*enumerate(lines)][-MOST_LINES:]:
            if (burst := bisect_right(counts, number)) < len(arrivals):
                time = arrivals[burst]
            if stamp := _STAMP.search(line, 0, _WHERE_STAMPS_ARE):
                with suppress(ValueError):
                    time = datetime.fromisoformat(stamp[0]).timestamp()
            if line.strip():
                cluster, text = path.stem.partition("@")[2], _readable(line)[:_LONGEST_LINE]
                yield Note(time=time - zero, topic=LOG, text=text, cluster=cluster, client=path.stem)


def _arrivals(path: Path) -> tuple[list[int], list[float]]:
    pairs = _ARRIVAL.findall(path.read_text("ascii", "replace")) if path.exists() else []
    return [int(count) for count, _ in pairs], [float(time) for _, time in pairs]


def _readable(line: str) -> str:
    """A structured line has its message first, and its other fields on a second line."""
    with suppress(orjson.JSONDecodeError):
        if line.startswith("{") and "msg" in (fields := orjson.loads(line)):
            rest = {"error": None, **{name: each for name, each in fields.items() if name not in _ROUTINE_FIELDS}}
            told = " ".join(f"{name}={orjson.dumps(each).decode()}" for name, each in rest.items() if each is not None)
            return f"{str(fields.get('level', '')).upper()} {fields['msg']}\n{told} {fields.get('caller', '')}".strip()
    return line
