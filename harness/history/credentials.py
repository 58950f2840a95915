"""Finding Secret values and tokens as they pass, before any client can have repeated them."""

import base64
import re
from contextlib import suppress
from typing import Any

import orjson

from harness.history.scrubbing import Scrubber
from harness.links.interceptor import Interceptor
from harness.links.records import Request

# The same in JSON and in protobuf.
_ISSUED_TOKEN = re.compile(rb"eyJ[\w-]+\.[\w-]+\.[\w-]+")


class CredentialListener(Interceptor):
    """Links show what never reaches etcd: tokens, and Secrets that were refused or only tried."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber

    def link_opened(self, token: str) -> None:
        self._scrubber.learn(token.encode())

    def overhear(self, request: Request, content: bytes) -> None:
        if (request.resource, request.subresource) == ("serviceaccounts", "token"):
            for token in _ISSUED_TOKEN.findall(content):
                self._scrubber.learn(token)
        elif (request.group, request.resource) == ("", "secrets") and content.startswith(b"{"):
            with suppress(orjson.JSONDecodeError):
                self.learn_secret(orjson.loads(content))

    def learn_secret(self, secret: dict[str, Any]) -> None:
        for value in _values(secret.get("stringData")):
            self._scrubber.learn(value.encode())
        for value in _values(secret.get("data")):
            try:
                self._scrubber.learn(base64.b64decode(value, validate=True))
            except ValueError:  # Its writer forgot to encode it.
                self._scrubber.learn(value.encode())


def _values(data: object) -> list[str]:
    return [each for each in data.values() if isinstance(each, str)] if isinstance(data, dict) else []
