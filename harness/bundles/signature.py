"""Telling whether two failures are the same."""

import re
import traceback
from collections.abc import Callable
from pathlib import Path

from harness.bundles.formats import Failure
from harness.errors import HarnessError, InfrastructureError, WaitTimeoutError

ENDED_ABRUPTLY = "ended abruptly"
_LONGEST_MESSAGE = 20_000
# Numbers, addresses, uids, and the suffixes of generated names.
_VARYING = re.compile(r"\b[0-9a-f]{5,}\b|\b[bcdfghjklmnpqrstvwxz2456789]{5,}\b|0x[0-9a-f]+|\d+(\.\d+)?")


def failure_of(error: BaseException, test_file: Path, scrub: Callable[[str], str]) -> Failure:
    """Statements stand for places, since line numbers and folders differ between checkouts."""
    frames = traceback.extract_tb(error.__traceback__)
    place = [frame.line or "" for frame in frames if Path(frame.filename) == test_file]
    # Scrubbed before it is masked or cut, after which no value would be recognised.
    text = scrub(str(error)).strip()
    gist = _VARYING.sub("#", text.partition("\n")[0])[:200]
    if isinstance(error, HarnessError) or not place:
        # It came from another thread or from the verdict, so the test could have been anywhere.
        parts = [gist]
    elif isinstance(error, WaitTimeoutError):
        parts = [*place, gist]
    else:
        # The values in an assertion's message vary too freely to compare.
        parts = [type(error).__name__, *dict.fromkeys([*place, frames[-1].line or ""])]
    plain = isinstance(error, HarnessError | WaitTimeoutError) or not isinstance(error, Exception)
    message = "\n".join([text if plain else f"{type(error).__name__}: {text}", *getattr(error, "__notes__", [])])
    return Failure(
        signature=printable(scrub(" | ".join(parts))),
        message=printable(scrub(message)[:_LONGEST_MESSAGE]),
        infrastructure=any(isinstance(each, InfrastructureError) for each in (error, error.__context__)),
    )


def printable(text: str) -> str:
    """Without the lone surrogates that undecodable bytes leave, which no file can hold."""
    return text.encode(errors="backslashreplace").decode()
