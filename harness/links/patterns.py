"""How faults and history queries match a value: shell patterns, with `|` between alternatives."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from harness.errors import UnknownNameError
from harness.kube.spelling import as_text, unknown
from harness.links.records import TEST_CLIENT, WRITE_VERBS

_VERBS = ("read", "write", "get", "list", "watch", *sorted(WRITE_VERBS))
_OTHER_WORDS = (("post", "create"), ("put", "update"), ("apply", "patch"))


def among(value: object, role: str, known: Sequence[str]) -> str:
    """A pattern of which each alternative matches one of the `known` values."""
    pattern = as_text(value, role)
    for each in pattern.split("|"):
        if not any(fnmatchcase(word, each) for word in known):
            raise unknown(role, each, filter(None, known))
    return pattern


def check_verb(value: object) -> str:
    for each in as_text(value, "verb").split("|"):
        if meant := dict(_OTHER_WORDS).get(each.lower()):
            raise UnknownNameError("verb", f"there is no verb {each!r}; did you mean {meant!r}?")
    return among(value, "verb", _VERBS)


def matches(pattern: str, value: str) -> bool:
    return pattern == "*" or any(fnmatchcase(value, each) for each in pattern.split("|"))


def matches_client(pattern: str, client: str) -> bool:
    """`kueue` is every cluster's. The test's own client matches only as `test`."""
    if client == TEST_CLIENT:
        return TEST_CLIENT in pattern.split("|")
    return matches(pattern, client) or matches(pattern, client.partition("@")[0])


def matches_verb(pattern: str, verb: str) -> bool:
    return matches(pattern, verb) or matches(pattern, "write" if verb in WRITE_VERBS else "read")


def matches_kind(pattern: str, name: str, group: str) -> bool:
    """`name` is a kind or a plural. An alternative with a dot names the group too."""
    return any(fnmatchcase(f"{name}.{group}" if "." in each else name, each) for each in pattern.split("|"))
