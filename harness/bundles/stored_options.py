"""Which of the options that a file has stored may be used. The file may have come from anywhere."""

import os
import re
from collections.abc import Iterable, Iterator

from harness.settings import OPTIONS

_REUSED = "|".join(each.flag + "=.*" * bool(each.metavar) for each in OPTIONS if each.replay == "reused")
_HARMLESS = re.compile(
    rf"{_REUSED}|--fleet-topology=[\w-]+|--fleet-chaos|--runxfail|--import-mode=\w+|-pno:[\w.-]+|-c{os.devnull}"
)
_NEEDED = re.compile("|".join(f"{each.flag}=.*" for each in OPTIONS if each.replay == "typed"))
_TAKES_A_VALUE = (*(each.flag for each in OPTIONS if each.metavar), "--rootdir", "--import-mode", "-p", "-c")


def joined(arguments: Iterable[str]) -> Iterator[str]:
    """With each option that matters here in one word."""
    words = iter(arguments)
    for word in words:
        yield f"{word}{'=' * word.startswith('--')}{next(words, '')}" if word in _TAKES_A_VALUE else word


def harmless(options: Iterable[str]) -> list[str]:
    return list(filter(_HARMLESS.fullmatch, options))


def to_type(options: Iterable[str]) -> list[str]:
    """They come from the command line only."""
    return [each for each in options if _NEEDED.fullmatch(each) and not _HARMLESS.fullmatch(each)]


def lacking(recorded: Iterable[str], given: Iterable[str]) -> list[str]:
    """The recorded options that had to be typed, and that nothing stands in for."""
    flags = set(map(_flag, joined(given)))
    return [each for each in to_type(recorded) if _flag(each) not in flags]


def _flag(option: str) -> str:
    """Each operator counts as a flag of its own."""
    flag, _, value = option.partition("=")
    if flag == "--operator":
        return f"{flag}={value.partition('=')[0]}"
    return re.sub("^--kueue-(image|binary)$", "--kueue", flag)
