"""Short calls on one cluster's API. Objects go in and come out as dicts."""

import builtins
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from string import punctuation
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import orjson
import urllib3
from kubernetes.client import ApiClient
from kubernetes.client.exceptions import ApiException

from harness.errors import UnknownNameError
from harness.kube.channel import Channel, Channels
from harness.kube.connection import Connection
from harness.kube.errors import ClientClosedError, NotFoundError, RequestError, UnreachableError, error_from_status
from harness.kube.objects import Obj, dig, name_of
from harness.kube.resources import DISCOVERY_TYPE, Catalog, Resource
from harness.kube.spelling import as_text, no_such_kind
from harness.kube.transport import Guard, dialer, new_api_client

Kind = str | Resource
"""`"RayJob"`, `"rayjobs"`, `"rayjobs.ray.io"` or a `Resource`."""

# The last two come from `api_client`.
FAILED_REQUESTS = (RequestError, ApiException, urllib3.exceptions.HTTPError)
REQUEST_TIMEOUT = 60.0
_JSON = "application/json"
_FIELD_MANAGER = "multikueue-harness"


class Api:
    """Where a call takes a namespace, None means `self.namespace`; for `list` it means all of them."""

    def __init__(
        self,
        connection: Connection,
        *,
        catalog: Catalog | None = None,
        namespace: str = "default",
        guard: Guard | None = None,
        strict: bool = True,
        owner: object = None,
    ) -> None:
        self.namespace = namespace
        """The namespace that a call uses if it is given none. It is the topology's, by default `default`."""
        self._connection = connection
        self._address = urlsplit(connection.server)
        self._channels = Channels(dialer(connection, REQUEST_TIMEOUT))
        self._catalog = catalog or Catalog()
        self._guard = guard
        # As kubectl asks: an unknown field is refused, and not dropped.
        self._validation = {"fieldValidation": "Strict"} if strict else {}
        self._owner = owner  # The history of the fleet that it belongs to, by which the leak check knows it.
        self._closed = False

    @cached_property
    def api_client(self) -> ApiClient:
        """An `ApiClient` of the official Kubernetes client, on the same link. It stops working when the test ends."""
        return new_api_client(self._connection, self._admit)

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Obj:
        """Return the object as it is now. Raises `NotFoundError` if it does not exist."""
        return self.call("GET", self._path(self.resource(kind), name, namespace))

    def find(self, kind: Kind, name: str, namespace: str | None = None) -> Obj | None:
        """Return the object as it is now, or None if it does not exist."""
        resource = self.resource(kind)
        try:
            return self.get(resource, name, namespace)
        except NotFoundError:
            return None

    def list(self, kind: Kind, namespace: str | None = None, *, labels: str = "") -> builtins.list[Obj]:
        """Return the objects of a kind, in all namespaces unless given one. `labels` is a selector such as `a=b`."""
        resource = self.resource(kind)
        listing = self.call(
            "GET",
            resource.path(self._namespace(namespace, "")),
            query={"labelSelector": as_text(labels, "label selector")},
        )
        return typed_items(resource, listing)

    def create(self, obj: Obj) -> Obj:
        """Send a new object, and return it as it was stored. Raises `ConflictError` if it exists already."""
        return self._write("POST", obj, named=False)

    def apply(self, obj: Obj) -> Obj:
        """Create or update the object by server-side apply, and return it. It takes over fields that others own."""
        query = {"fieldManager": _FIELD_MANAGER, "force": "true"}
        return self._write("PATCH", obj, query=query, content_type="application/apply-patch+yaml")

    def update(self, obj: Obj) -> Obj:
        """Replace the object, and return it as stored. Raises `ConflictError` if it has changed since it was read."""
        return self._write("PUT", obj)

    def update_status(self, obj: Obj) -> Obj:
        """Replace only the object's status, and return the object. Raises `ConflictError` as `update` does."""
        return self._write("PUT", obj, subresource="status")

    def patch(
        self,
        kind: Kind,
        name: str,
        patch: Obj | builtins.list[Obj],
        namespace: str | None = None,
        *,
        subresource: str = "",
    ) -> Obj:
        """Change part of an object, and return the object. A dict is a merge patch, and a list is a JSON patch.

        Give `subresource="status"` to change the status. Raises `NotFoundError` if the object does not exist.
        """
        resource = self.resource(kind)
        style = "merge" if isinstance(patch, dict) else "json"
        path = self._path(resource, name, namespace, subresource)
        patched = self.call(
            "PATCH", path, patch, query=self._validation, content_type=f"application/{style}-patch+json"
        )
        return self._written(resource, patched)

    def delete(self, kind: Kind, name: str, namespace: str | None = None, *, uid: str | None = None) -> None:
        """Ask for the object and, in the background, its dependents to be removed. An absent object is no error.

        It does not wait for finalizers. With `uid`, it raises `ConflictError` if the object has another UID.
        """
        path = self._path(self.resource(kind), name, namespace)
        with suppress(NotFoundError):
            self.call("DELETE", path, {"propagationPolicy": "Background", "preconditions": {"uid": uid}})

    def resource(self, kind: Kind, api_version: str | None = None) -> Resource:
        """Return the `Resource` that a kind stands for here. Raises `InputError` for a name that is not served.

        `api_version` chooses among several versions. The result's `path` gives what `call` needs.
        """
        if isinstance(kind, Resource):
            return kind
        kind = as_text(kind, "kind")
        found = self._catalog.find(kind, api_version) or self.discover().find(kind, api_version)
        if found is None and self._catalog.find(kind):
            served = ", ".join(each.api_version for each in self._catalog.find_all(kind))
            raise UnknownNameError("apiVersion", f"the cluster serves no kind {kind!r} at {api_version}; use {served}")
        if found is None:
            raise no_such_kind(kind, self._catalog)
        return found

    def discover(self) -> Catalog:
        """For the harness. Ask the apiserver anew which kinds it serves."""
        documents = [self.call("GET", root, accept=DISCOVERY_TYPE) for root in ("/api", "/apis")]
        self._catalog = Catalog.from_discovery(documents)
        return self._catalog

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = _JSON,
        accept: str = _JSON,
        timeout: float | None = REQUEST_TIMEOUT,
    ) -> Obj:
        """Make any other request whose answer is JSON, and return that answer.

        `path` is a URL's path, such as `resource(kind).path(namespace, name)`. `body` is sent as JSON, and `query`
        holds the URL's parameters. It does not ask for strict validation. Raises `ApiError` for a status of 400 or
        more, and `UnreachableError` if no answer comes in `timeout` seconds.
        """
        target = self._admitted_target(method, path, query)
        headers = self._headers(accept, content_type)
        try:
            status, content = self._channels.exchange(method, target, headers, _encoded(body), timeout)
        except UnreachableError:
            self._refuse_if_closed(method, target)  # Then its own stop broke the connection.
            raise
        if status >= 400:
            raise error_from_status(status, content)
        answer: Obj = orjson.loads(content)
        return answer

    def open(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = _JSON,
        accept: str = _JSON,
        timeout: float | None = REQUEST_TIMEOUT,
    ) -> urllib3.HTTPResponse:
        """For the harness. Send a request through `api_client`, and return once a successful answer has begun."""
        try:
            response: urllib3.HTTPResponse = self.api_client.rest_client.pool_manager.urlopen(  # type: ignore[assignment]
                method,
                self._connection.server + _with_query(path, query),
                body=_encoded(body) or None,
                headers=self._headers(accept, content_type),
                timeout=timeout,
                preload_content=False,
            )
            if response.status >= 400:
                raise error_from_status(response.status, response.data)
        except urllib3.exceptions.HTTPError as error:
            raise UnreachableError(f"{method} {path}: {error}") from None
        return response

    def close(self) -> None:
        """For the harness. Drop the connections, and refuse every later request."""
        self._closed = True
        self._channels.close()
        if "api_client" in vars(self):
            self.api_client.close()

    @contextmanager
    def _stream(self, path: str, query: Mapping[str, str]) -> Iterator[Channel]:
        """A connection on which a successful answer has begun."""
        target = self._admitted_target("GET", path, query)
        with closing(self._channels.take()) as channel:
            status = channel.ask("GET", target, self._headers(_JSON, _JSON), b"", None)
            if status >= 400:
                raise error_from_status(status, b"".join(channel.pieces()))
            yield channel

    def _admitted_target(self, method: str, path: str, query: Mapping[str, str] | None) -> str:
        target = _with_query(quote(path, safe=punctuation), query)
        self._admit(method, self._connection.server + target)
        return self._address.path + target

    def _headers(self, accept: str, content_type: str) -> dict[str, str]:
        return {
            "Host": self._address.netloc,
            "Authorization": f"Bearer {self._connection.token}",
            "Accept": accept,
            "Content-Type": content_type,
            "User-Agent": _FIELD_MANAGER,
        }

    def _admit(self, method: str, url: str) -> None:
        if self._guard:
            self._guard(method, url)
        self._refuse_if_closed(method, url)

    def _refuse_if_closed(self, method: str, url: str) -> None:
        if self._closed:
            raise ClientClosedError(f"{method} {url}: this client has been closed")

    def _path(self, resource: Resource, name: str, namespace: str | None, subresource: str = "") -> str:
        if not as_text(name, "name"):
            raise UnknownNameError("name", f"it is empty, which would mean every {resource.kind}; give one's name")
        return resource.path(self._namespace(namespace, self.namespace), name, subresource)

    def _namespace(self, given: str | None, default: str) -> str:
        return default if given is None else as_text(given, "namespace") or default

    def _write(self, method: str, obj: Obj, *, named: bool = True, subresource: str = "", **options: Any) -> Obj:
        resource = self.resource(obj["kind"], obj["apiVersion"])
        namespace = dig(obj, "metadata.namespace") or self.namespace
        path = resource.path(namespace, name_of(obj) if named else "", subresource)
        options["query"] = self._validation | options.get("query", {})
        return self._written(resource, self.call(method, path, obj, **options))

    def _written(self, resource: Resource, obj: Obj) -> Obj:
        """Sees the answer to each write, so that a subclass with a cache can read its own writes."""
        return obj


def typed_items(resource: Resource, listing: Obj) -> list[Obj]:
    """A list's items, with the kind and version that lists of built-in kinds leave out."""
    return [{"apiVersion": resource.api_version, "kind": resource.kind, **item} for item in listing["items"]]


def _with_query(path: str, query: Mapping[str, str] | None) -> str:
    parameters = query and urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{parameters}" if parameters else path


def _encoded(body: Any) -> bytes:
    return b"" if body is None else orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS)
