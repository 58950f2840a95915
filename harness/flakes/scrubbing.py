"""Keeping credentials and Secret data out of a bundle's free text. Its objects never hold any."""

import base64
from contextlib import suppress

from harness.fleet.rig import Rig
from harness.kube.errors import RequestError
from harness.kube.resources import SECRET

WITHHELD = "(withheld)"
# A shorter value, such as `true`, would blank out ordinary words.
_SHORTEST = 6
_PATIENCE = 2.0


class Scrubber:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._values: set[str] = set()

    def learn_secrets(self) -> None:
        """From the clusters, while they are still this test's."""
        for plane in self._rig.planes.values():
            with suppress(RequestError):
                for secret in plane.admin.call("GET", SECRET.path(), timeout=_PATIENCE)["items"]:
                    for encoded in secret.get("data", {}).values():
                        text = base64.b64decode(encoded).decode(errors="replace").strip()
                        if len(text) >= _SHORTEST:
                            self._values |= {encoded, text, repr(text)[1:-1]}

    def __call__(self, text: str) -> str:
        tokens = [link.connection.token for link in self._rig.switchboard.links]
        for value in sorted([*self._values, *tokens], key=len, reverse=True):
            text = text.replace(value, WITHHELD)
        return text
