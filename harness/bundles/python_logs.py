"""What Python controllers log, as notes for the bundle."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from harness.links.records import Note

LOG = "log"
_CLIENT = re.compile(r"\S+@([\w.-]+)")


@contextmanager
def noting_logs(write: Callable[[Note], None]) -> Iterator[None]:
    """A handler would change where records go, since `logging` prints to stderr only while there is none."""
    make = logging.getLogRecordFactory()

    def make_and_note(*arguments: Any, **fields: Any) -> logging.LogRecord:
        record = make(*arguments, **fields)
        if client := _CLIENT.search(record.threadName or ""):
            with suppress(TypeError, ValueError):  # The user's handler reports a format that does not fit.
                text = f"{record.levelname} {record.getMessage()}"
                write(Note(time=time.monotonic(), topic=LOG, text=text, cluster=client[1], client=client[0]))
        return record

    logging.setLogRecordFactory(make_and_note)
    try:
        yield
    finally:
        logging.setLogRecordFactory(make)
