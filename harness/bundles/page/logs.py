"""The lines of the executables' logs, on the clock of the history."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import orjson

from harness.bundles.bundle import Bundle
from harness.bundles.python_logs import LOG
from harness.history.lineage import Life
from harness.history.refusals import ROUTINE_ERRORS
from harness.links.records import Note
from harness.paths import ARRIVALS, LOGS

MOST_LINES = 20_000
"""Of each log, counted from its end."""
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+(?:Z|[+-]\d\d:?\d\d)")
_ARRIVAL = re.compile(r"^(\d+) (\d+\.\d+)$", re.M)
_LONGEST_LINE, _WHERE_STAMPS_ARE = 4000, 60
_ROUTINE_FIELDS = ("level", "ts", "msg", "caller", "logger", "stacktrace", "reconcileID", "replica-role")
# Every line about an object repeats these, so they come last.
_SUBJECT_FIELDS = ("name", "namespace", "job", "gvk", "workload", "controller", "controllerGroup", "controllerKind")
_VERBOSITY = re.compile(r"Level\(-\d+\)", re.I)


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
            names = sorted(fields, key=lambda name: (name != "error", name in _SUBJECT_FIELDS))
            told = [f"{name}={orjson.dumps(fields[name]).decode()}" for name in names if name not in _ROUTINE_FIELDS]
            level = _VERBOSITY.sub("", str(fields.get("level", ""))).upper()
            logger = f"{fields['logger']}:" if fields.get("logger") else ""
            title = " ".join(filter(None, [level, logger, str(fields["msg"])]))
            return f"{title}\n{' '.join(told)} {fields.get('caller', '')}".strip()
    return line


def telling_lines(lines: Iterable[tuple[int, Note, Life]]) -> set[int]:
    """The rows, of these about jobs, of each error's first report, and of each controller's last word on a job."""
    chosen: dict[tuple[str, object], int] = {}
    for index, line, life in lines:
        if line.text.startswith("ERROR") and not ROUTINE_ERRORS.search(line.text):
            chosen.setdefault((line.client, line.text), index)
        if life.is_job and not life.last.deleted:
            chosen[line.client, life] = index
    return set(chosen.values())
