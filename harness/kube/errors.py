"""What an API call can raise."""

import orjson


class RequestError(Exception):
    """A request did not succeed. A reconciler that lets one escape is requeued with backoff."""


class UnreachableError(RequestError):
    """No answer came: the connection was refused, was reset or timed out."""


class ApiError(RequestError):
    """The apiserver refused the request, or a fault did in its place. `code`, `reason` and `message` say why."""

    def __init__(self, code: int, reason: str, message: str) -> None:
        super().__init__(f"{code} {reason}: {message}")
        self.code, self.reason, self.message = code, reason, message
        """The HTTP status such as 403, the apiserver's word for it such as `Forbidden`, and its explanation."""


class NotFoundError(ApiError):
    """The answer was 404: the object, or its namespace, does not exist. In a check, this means "not yet"."""


class ConflictError(ApiError):
    """The answer was 409: the object exists already, or has changed since it was read."""


class ClientClosedError(Exception):
    """The client's reconciler was stopped, or its test has ended."""


def error_from_status(code: int, body: bytes) -> ApiError:
    try:
        status = orjson.loads(body)
        reason, message = status.get("reason", ""), status["message"]
    except (orjson.JSONDecodeError, KeyError, AttributeError):
        reason, message = "", body.decode(errors="replace").strip()
    return {404: NotFoundError, 409: ConflictError}.get(code, ApiError)(code, reason, message)
