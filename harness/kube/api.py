"""Short calls on one cluster's API. Objects go in and come out as dicts."""

import builtins
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3
from kubernetes.client import ApiClient

from harness.kube.connection import Connection
from harness.kube.errors import ClientClosedError, NotFoundError, UnreachableError, error_from_status
from harness.kube.objects import Obj, dig, name_of
from harness.kube.resources import DISCOVERY_TYPE, Catalog, Resource
from harness.kube.transport import Guard, new_api_client

Kind = str | Resource
"""`"RayJob"`, `"rayjobs"`, `"rayjobs.ray.io"` or a `Resource`."""

REQUEST_TIMEOUT = 60.0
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
    ) -> None:
        self.namespace = namespace
        self.api_client: ApiClient = new_api_client(connection, self._admit)
        self._connection = connection
        self._catalog = catalog or Catalog()
        self._guard = guard
        self._closed = False

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Obj:
        return self.call("GET", self.resource(kind).path(namespace or self.namespace, name))

    def find(self, kind: Kind, name: str, namespace: str | None = None) -> Obj | None:
        """Like `get`, but None when the object does not exist."""
        resource = self.resource(kind)
        try:
            return self.get(resource, name, namespace)
        except NotFoundError:
            return None

    def list(self, kind: Kind, namespace: str | None = None, *, labels: str = "") -> builtins.list[Obj]:
        resource = self.resource(kind)
        listing = self.call("GET", resource.path(namespace or ""), query={"labelSelector": labels})
        return typed_items(resource, listing)

    def create(self, obj: Obj) -> Obj:
        return self._write("POST", obj, named=False)

    def apply(self, obj: Obj) -> Obj:
        """Create or update by server-side apply, taking over any fields that others own."""
        query = {"fieldManager": _FIELD_MANAGER, "force": "true"}
        return self._write("PATCH", obj, query=query, content_type="application/apply-patch+yaml")

    def update(self, obj: Obj) -> Obj:
        """Replace the object. Raises `ConflictError` if it changed since it was read."""
        return self._write("PUT", obj)

    def update_status(self, obj: Obj) -> Obj:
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
        """A dict is a merge patch, and a list is a JSON patch."""
        resource = self.resource(kind)
        style = "merge" if isinstance(patch, dict) else "json"
        path = resource.path(namespace or self.namespace, name, subresource)
        patched = self.call("PATCH", path, patch, content_type=f"application/{style}-patch+json")
        return self._written(resource, patched)

    def delete(self, kind: Kind, name: str, namespace: str | None = None, *, uid: str | None = None) -> None:
        """Delete the object and, in the background, its dependents. An absent object is no error."""
        path = self.resource(kind).path(namespace or self.namespace, name)
        with suppress(NotFoundError):
            self.call("DELETE", path, {"propagationPolicy": "Background", "preconditions": {"uid": uid}})

    def resource(self, kind: Kind, api_version: str | None = None) -> Resource:
        if isinstance(kind, Resource):
            return kind
        found = self._catalog.find(kind, api_version) or self.discover().find(kind, api_version)
        if found is None:
            raise LookupError(
                f"the cluster serves no kind {kind!r}{f' at {api_version}' if api_version else ''}; "
                "check the spelling, or add its CRD to the topology's `crds`"
            )
        return found

    def discover(self) -> Catalog:
        documents = [self.call("GET", root, accept=DISCOVERY_TYPE) for root in ("/api", "/apis")]
        self._catalog = Catalog.from_discovery(documents)
        return self._catalog

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Obj:
        """One request with a JSON answer. `options` are those of `open`."""
        response = self.open(method, path, body, **options)
        with transport_errors(method, path):
            answer: Obj = orjson.loads(response.data)
        return answer

    def open(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
        timeout: float | None = REQUEST_TIMEOUT,
    ) -> urllib3.HTTPResponse:
        """Send a request, and return once the headers of a successful answer have come."""
        parameters = urlencode({name: value for name, value in (query or {}).items() if value})
        headers = {
            "Authorization": f"Bearer {self._connection.token}",
            "Accept": accept,
            "Content-Type": content_type,
            "User-Agent": _FIELD_MANAGER,
        }
        with transport_errors(method, path):
            response: urllib3.HTTPResponse = self.api_client.rest_client.pool_manager.urlopen(  # type: ignore[assignment]
                method,
                self._connection.server + path + (f"?{parameters}" if parameters else ""),
                body=None if body is None else orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS),
                headers=headers,
                timeout=timeout,
                preload_content=False,
            )
            if response.status >= 400:
                raise error_from_status(response.status, response.data)
        return response

    def close(self) -> None:
        self._closed = True
        self.api_client.close()

    def _admit(self, method: str, url: str) -> None:
        if self._guard:
            self._guard(method, url)
        if self._closed:
            raise ClientClosedError(f"{method} {url}: this client has been closed")

    def _write(self, method: str, obj: Obj, *, named: bool = True, subresource: str = "", **options: Any) -> Obj:
        resource = self.resource(obj["kind"], obj["apiVersion"])
        namespace = dig(obj, "metadata.namespace") or self.namespace
        path = resource.path(namespace, name_of(obj) if named else "", subresource)
        return self._written(resource, self.call(method, path, obj, **options))

    def _written(self, resource: Resource, obj: Obj) -> Obj:
        """Sees the answer to each write, so that a subclass with a cache can read its own writes."""
        return obj


def typed_items(resource: Resource, listing: Obj) -> list[Obj]:
    """A list's items, with the kind and version that lists of built-in kinds leave out."""
    return [{"apiVersion": resource.api_version, "kind": resource.kind, **item} for item in listing["items"]]


@contextmanager
def transport_errors(method: str, path: str) -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        raise UnreachableError(f"{method} {path}: {error}") from None
