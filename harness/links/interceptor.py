"""The points at which traffic on a link can be held, changed or broken."""

from harness.links.records import Delivery, Request


class InjectedAnswer(Exception):
    """Raised by an interceptor to answer a request with this error, in the apiserver's place."""

    def __init__(self, code: int) -> None:
        self.code = code


class WatchEnded(Exception):
    """Raised by an interceptor to end a watch, cleanly or with 410 Gone."""

    def __init__(self, *, expired: bool) -> None:
        self.expired = expired


class Interceptor:
    """Each hook runs on the loop thread. It may wait, or raise `ConnectionResetError` to reset the client."""

    def link_opened(self, token: str) -> None:
        """No client has this token yet."""

    def overhear(self, request: Request, content: bytes) -> None:
        """The body of a request as it arrives, and then that of its answer."""

    async def before_request(self, request: Request) -> None:
        """The apiserver has not seen the request. May raise `InjectedAnswer`."""

    async def after_request(self, request: Request) -> None:
        """The apiserver has answered, and the client does not know yet."""

    async def before_delivery(self, delivery: Delivery) -> None:
        """Later events of the same watch wait behind this one. May raise `WatchEnded`."""
