"""The requests that RBAC refused, in words."""

import re
from collections.abc import Callable
from typing import NamedTuple

from harness.kube.rbac import account_of
from harness.links.accounts import NO_TOKEN
from harness.links.records import Request

ROUTINE_ERRORS = re.compile("the object has been modified|Precondition failed")
"""Controllers retry these at once, and they explain nothing."""
# A webhook or a quota may answer 403 too. The verb can differ from the request's: an apply may need `create`.
_BY_RBAC = re.compile(r'User "[^"]*" cannot (\w+) (?:resource|path) "([^"]*)"(?: in API group "([^"]*)")?')


class Refusal(NamedTuple):
    client: str
    account: str
    cluster: str
    verb: str
    """It is empty if the account cannot be used at all."""
    resource: str
    group: str

    @property
    def deed(self) -> str:
        return f"{self.verb} {self.resource}" + f" in the API group {self.group}" * bool(self.group)

    def __str__(self) -> str:
        who = f"{self.client}, as the ServiceAccount {self.account},"
        if not self.verb:
            return f"{who} cannot use {self.cluster}, which has no such account (401)"
        return f"{who} may not {self.deed} on {self.cluster} (403)"


def refusal_of(request: Request) -> Refusal | None:
    who = (request.client, account_of(request.user), request.cluster)
    if request.code == 403 and request.user and (found := _BY_RBAC.search(request.message)):
        return Refusal(*who, found[1], found[2], found[3] or "")
    return Refusal(*who, "", "", "") if request.message.startswith(NO_TOKEN) else None


class Refusals:
    """Each is kept once, however often its request is retried."""

    def __init__(self, on_new: Callable[[Refusal], object]) -> None:
        self.found: list[Refusal] = []
        self._foreseen: list[Refusal] = []
        self._on_new = on_new

    def foresee(self, refusal: Refusal) -> None:
        """Of a request that has not been made, and so has blocked nothing yet."""
        self._foreseen.append(refusal)

    def all(self) -> list[Refusal]:
        return list(dict.fromkeys([*self._foreseen, *self.found]))

    def hear(self, event: object) -> None:
        if isinstance(event, Request) and (refusal := refusal_of(event)) and refusal not in self.found:
            self.found.append(refusal)
            self._on_new(refusal)
