"""Naming a piece of traffic in a way that holds from one run of a test to the next."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from harness.bundles.bundle import Bundle
from harness.history.ordering import Event
from harness.links.records import WRITE_VERBS, Delivery, Request

EVENT = "event"
GENERATED = re.compile(r"\b([0-9a-f]{5,}|[bcdfghjklmnpqrstvwxz2456789]{5,})\b")
"""Hashes, uids, and the suffixes that Kubernetes makes up."""
_CHATTER = ("", "events", "leases")
_QUEUES = ("clusterqueues", "localqueues")


class Point(NamedTuple):
    client: str
    cluster: str
    verb: str
    """A request's, or `event` for a watch event."""
    resource: str
    subresource: str
    name: str
    """With `*` for each generated part."""

    @property
    def is_write(self) -> bool:
        return self.verb in WRITE_VERBS

    @property
    def target(self) -> tuple[str, str, str]:
        return self.cluster, self.resource, self.name

    @property
    def is_bookkeeping(self) -> bool:
        """A queue's counts are rewritten after every step of a job, and differently in every run."""
        return self.resource in _QUEUES and (self.verb == EVENT or self.subresource == "status")

    def __str__(self) -> str:
        what = " ".join(filter(None, ["/".join(filter(None, [self.resource, self.subresource])), self.name]))
        if self.verb == EVENT:
            return f"watch event to {self.client} about {what} on {self.cluster}"
        return f"{self.verb} of {what} on {self.cluster} by {self.client}"


def point_of(event: Event) -> Point | None:
    """None for what is not traffic, and for discovery, Events, Leases and the opening of watches."""
    if not isinstance(event, Request | Delivery) or event.resource in _CHATTER:
        return None
    verb, subresource = (event.verb, event.subresource) if isinstance(event, Request) else (EVENT, "")
    if verb not in (*WRITE_VERBS, "get", "list", EVENT):
        return None
    return Point(event.client, event.cluster, verb, event.resource, subresource, pattern_for(event.name))


def pattern_for(name: str) -> str:
    return GENERATED.sub("*", name)


def in_the_body(bundle: Bundle, events: Iterable[Event]) -> list[Event]:
    """Those from the moment the fleet was ready until the test's body ended."""
    began, ended = bundle.manifest.began, bundle.manifest.ended
    return [each for each in events if began is not None and began <= each.time <= (ended or each.time)]
