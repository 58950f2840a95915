"""Reading one repository of an image registry, with oras. Whatever has a digest is checked against it."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import unquote

import oras.auth.utils
import oras.container
import oras.provider
import requests
from pydantic import BaseModel, Field, ValidationError

from harness.downloads.mirrors import REGISTRY_VARIABLE, repository_of
from harness.downloads.transfers import NotFoundError, Transfer
from harness.errors import InfrastructureError

_MEDIA_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_DOCUMENT_BYTES = 4 * 2**20
_Model = TypeVar("_Model", bound=BaseModel)


class Platform(BaseModel):
    os: str
    architecture: str

    def __str__(self) -> str:
        return f"{self.os}/{self.architecture}"


class Descriptor(BaseModel):
    digest: str = Field(pattern=r"^sha256:[0-9a-f]{64}$")
    size: int
    platform: Platform | None = None

    @property
    def sha256(self) -> str:
        return self.digest.removeprefix("sha256:")


class Manifest(BaseModel):
    """An index has `manifests`, and one platform's image has the rest."""

    manifests: list[Descriptor] = Field(default_factory=list)
    config: Descriptor | None = None
    layers: list[Descriptor] = Field(default_factory=list)


class _Client(oras.provider.Registry):  # type: ignore[misc]
    def do_request(self, url: str, method: str = "GET", *, headers: dict[str, str], **_: Any) -> requests.Response:
        """In place of oras's own, which sleeps for two minutes over any error, even a refused connection."""
        first = headers | self.auth.get_auth_header()
        response: requests.Response = self.session.request(method, url, headers=first, stream=True)
        challenge = response.headers.get("WWW-Authenticate", "").lower()
        if (
            response.status_code == requests.codes.unauthorized
            and challenge.startswith("bearer")
            and 'realm="' in challenge
        ):
            with_token, is_granted = self.auth.authenticate_request(response, dict(headers), refresh=True)
            if is_granted:
                response.close()
                # The host that asked, which a redirect may have led to: a token does not follow one.
                response = self.session.request(method, response.url, headers=with_token, stream=True)
        return response


class Registry:
    """Never calls oras's `get_manifest` or `pull`: they read ~/.docker, run its helpers, and hide the bytes to hash."""

    def __init__(self, image: str, tag: str, session: requests.Session) -> None:
        repository = repository_of(image)
        login, _, host = repository.host.rpartition("@")
        self._client = _Client(insecure=repository.is_plain_http)
        self._client.session = self._client.auth.session = session
        if login:
            user, _, password = map(unquote, login.partition(":"))
            self._client.auth.set_basic_auth(user, password)
            self._client.headers["Authorization"] = f"Basic {oras.auth.utils.get_basic_auth(user, password)}"
        # Not left to oras's parser, which misreads a host with no dot, and drops what it cannot match.
        self._container = oras.container.Container(f"unnamed:{tag}", registry=host)
        self._container.repository = repository.path
        self.name = f"{host}/{repository.path}:{tag}"
        self.transfer = Transfer(f"the image {image}:{tag}", f"{host}/{repository.path}", REGISTRY_VARIABLE)

    def manifest(self, entry: Descriptor | None = None) -> Manifest:
        """The tag's, or that of an entry in its index."""
        url = f"{self._client.prefix}://{self._container.manifest_url(entry and entry.digest)}"
        with self.transfer.network_errors():
            response = self._client.do_request(url, headers=self._client.headers | {"Accept": ", ".join(_MEDIA_TYPES)})
        if entry:
            self._receive(response, content := io.BytesIO(), entry)
        else:
            algorithm, _, claimed = response.headers.get("Docker-Content-Digest", "").partition(":")
            sha256 = claimed if algorithm == "sha256" else None
            self.transfer.receive(response, content := io.BytesIO(), _DOCUMENT_BYTES, sha256)
        return self._parsed(Manifest, content)

    def document(self, blob: Descriptor, model: type[_Model]) -> _Model:
        self._receive(self._blob(blob), content := io.BytesIO(), blob)
        return self._parsed(model, content)

    def save(self, blob: Descriptor, target: Path) -> None:
        with target.open("wb") as file:
            self._receive(self._blob(blob), file, blob)

    def _blob(self, blob: Descriptor) -> Any:
        with self.transfer.network_errors():
            return self._client.get_blob(self._container, blob.digest, stream=True)

    def _receive(self, response: requests.Response, target: BinaryIO, part: Descriptor) -> None:
        transfer = replace(self.transfer, what=f"part {part.sha256[:12]} of {self.transfer.what}")
        try:
            transfer.receive(response, target, part.size, part.sha256)
        except NotFoundError as error:  # The tag exists, so this is the registry's fault.
            raise InfrastructureError(str(error)) from None

    def _parsed(self, model: type[_Model], content: io.BytesIO) -> _Model:
        try:
            return model.model_validate_json(content.getvalue())
        except ValidationError:
            raise self.transfer.failure("the answer does not describe an image", "Check the address") from None
