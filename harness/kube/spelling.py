"""Telling a name that cannot be right from one that merely names nothing, and suggesting what was meant."""

import difflib
import re
from collections.abc import Iterable

from harness.errors import UnknownNameError, WrongTypeError
from harness.kube.resources import Resource

_MOST_LISTED = 16
_SHORTEST_SLIP = 5
_NUMBERING = re.compile(r"-?\d+$|-[a-z]$")
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9.:]{0,251}[a-z0-9.])?")
_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
# Some kinds in these groups take any name that fits in a path.
_FREELY_NAMED = ("rbac.authorization.k8s.io", "certificates.k8s.io", "networking.k8s.io", "storage.k8s.io", "policy")


def spelt(value: object, role: str) -> object:
    """The name of one of the harness's own objects, such as a `Cluster`, where it can stand for a `role`."""
    return getattr(value, f"_as_{role}", value)


def as_text(value: object, role: str) -> str:
    if not isinstance(text := spelt(value, role), str):
        several = isinstance(value, list | tuple | set | frozenset)
        remedy = "give one, or where several are allowed, put | between them" if several else "give its name"
        raise WrongTypeError(role, f"{value!r:.80} is a {type(value).__name__}, and no {role}; {remedy}")
    return text


def unknown(role: str, value: str, known: Iterable[str], otherwise: str = "") -> UnknownNameError:
    choices = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(value.lower(), choices, n=1, cutoff=0.7):
        remedy = f"did you mean {choices[close[0]]!r}?"
    else:
        remedy = otherwise or f"choose from {', '.join(list(choices.values())[:_MOST_LISTED]) or 'none'}"
    return UnknownNameError(role, f"there is no {role} {value!r}; {remedy}")


def no_such_kind(name: str, served: Iterable[Resource]) -> UnknownNameError:
    words = [word for each in served for word in (each.kind, each.plural, f"{each.plural}.{each.group}".rstrip("."))]
    return unknown("kind", name, words, "check the spelling, or add its CRD to the topology's `crds`")


def slip_of(value: str, known: Iterable[str]) -> str | None:
    """The known word that this one is a slip of the keyboard away from. `team-b` is no slip of `team-a`."""
    known = list(known)
    return None if value in known else next((each for each in known if _is_slip(value, each)), None)


def check_name(name: str, resources: Iterable[Resource]) -> None:
    """Refuse what no object of any of these resources could be called."""
    is_free = any(each.group in _FREELY_NAMED or each.kind == "Event" for each in resources)
    if _SUBDOMAIN.fullmatch(name) or (is_free and name and "/" not in name):
        return
    tidied = name.rpartition("/")[2].strip().lower().replace("_", "-")
    remedy = f"did you mean {tidied!r}?" if _SUBDOMAIN.fullmatch(tidied) else "give one object's metadata.name"
    raise UnknownNameError("name", f"no such object can be named {name!r}; {remedy}")


def check_namespace(namespace: str, known: Iterable[str]) -> None:
    """One that does not exist may yet be created, so only what is impossible, or a slip, is refused."""
    known = list(known)
    if not _LABEL.fullmatch(namespace) or slip_of(namespace, known):
        raise unknown("namespace", namespace, known)


def _is_slip(one: str, other: str) -> bool:
    if _squashed(one) == _squashed(other):
        return True
    if max(len(one), len(other)) < _SHORTEST_SLIP or _NUMBERING.sub("", one) == _NUMBERING.sub("", other):
        return False
    return abs(len(one) - len(other)) < 2 and not _less_one_letter(one).isdisjoint(_less_one_letter(other))


def _squashed(word: str) -> str:
    return word.strip().lower().replace("_", "")


def _less_one_letter(word: str) -> set[str]:
    return {word, *(word[:index] + word[index + 1 :] for index in range(len(word)))}
