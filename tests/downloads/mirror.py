"""A mirror on loopback: a real registry, images to push to it, and a file server that can misbehave."""

import gzip
import hashlib
import io
import json
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from harness.machine.ports import LOOPBACK, ReservedPort
from harness.machine.process import LoggedProcess, wait_until

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

OCI = {
    "index": "application/vnd.oci.image.index.v1+json",
    "manifest": "application/vnd.oci.image.manifest.v1+json",
    "config": "application/vnd.oci.image.config.v1+json",
    "plain": "application/vnd.oci.image.layer.v1.tar",
    "gzip": "application/vnd.oci.image.layer.v1.tar+gzip",
    "zstd": "application/vnd.oci.image.layer.v1.tar+zstd",
}
DOCKER = OCI | {
    "index": "application/vnd.docker.distribution.manifest.list.v2+json",
    "manifest": "application/vnd.docker.distribution.manifest.v2+json",
    "config": "application/vnd.docker.container.image.v1+json",
    "gzip": "application/vnd.docker.image.rootfs.diff.tar.gzip",
}
_COMPRESS = {"plain": bytes, "gzip": partial(gzip.compress, compresslevel=1, mtime=0), "zstd": zstd.compress}


def layer(entries, compression="gzip"):
    """`entries` maps each path to its bytes, or to a pair of tarfile's type and the target of a link."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    return compression, _COMPRESS[compression](packed.getvalue())


class Registry:
    def __init__(self, host, storage, session):
        self.host, self._storage, self._session = host, storage, session

    def push(self, name, tag, platforms, *, types=OCI, process=None):
        """`platforms` maps each `os/architecture` to its layers. Gives each one's manifest, with its `digest`."""
        pushed = {each: self.push_one(name, None, each, layers, types, process) for each, layers in platforms.items()}
        entries = [
            {field: manifest[field] for field in ("mediaType", "digest", "size")} | {"platform": _platform(each)}
            for each, manifest in pushed.items()
        ]
        self._put_manifest(name, tag, {"mediaType": types["index"], "manifests": entries})
        return pushed

    def push_one(self, name, tag, platform, layers, types=OCI, process=None):
        """An image with no index."""
        config = _platform(platform) | {"config": {"Entrypoint": ["/manager"]} if process is None else process}
        manifest = {
            "mediaType": types["manifest"],
            "config": self._put_blob(name, types["config"], json.dumps(config).encode()),
            "layers": [self._put_blob(name, types[compression], content) for compression, content in layers],
        }
        return manifest | self._put_manifest(name, tag, manifest)

    def file_of(self, part):
        """Where the registry keeps what a descriptor names."""
        digest = part["digest"].removeprefix("sha256:")
        return self._storage / "docker/registry/v2/blobs/sha256" / digest[:2] / digest / "data"

    def _put_blob(self, name, media_type, content):
        described = _described(media_type, content)
        place = self._send("POST", f"http://{self.host}/v2/{name}/blobs/uploads/").headers["Location"]
        self._send("PUT", place, params={"digest": described["digest"]}, data=content)
        return described

    def _put_manifest(self, name, tag, manifest):
        described = _described(manifest["mediaType"], content := json.dumps({"schemaVersion": 2, **manifest}).encode())
        url = f"http://{self.host}/v2/{name}/manifests/{tag or described['digest']}"
        self._send("PUT", url, data=content, headers={"Content-Type": manifest["mediaType"]})
        return described

    def _send(self, method, url, **options):
        response = self._session.request(method, url, **options)
        assert response.ok, response.text
        return response


@contextmanager
def running_registry(folder, *, port=None, tls=None, **settings):
    """Its data is in `folder/storage`, which two may share. `settings` are further sections of its configuration."""
    if not (program := shutil.which("docker-registry")):
        pytest.skip("needs a registry; install Debian's package docker-registry")
    reserved = ReservedPort()
    address = (LOOPBACK, port or reserved.number)
    host, storage = f"{LOOPBACK}:{address[1]}", folder / "storage"
    http = {"addr": host, "tls": tls or {}}
    config = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(storage)}}, "http": http}
    folder.mkdir(parents=True, exist_ok=True)
    (file := folder / f"registry-{address[1]}.yml").write_text(json.dumps(config | settings))
    with (log := file.with_suffix(".log")).open("wb") as output:
        # An empty environment, since it takes any variable named REGISTRY_* for a setting.
        child = subprocess.Popen([program, "serve", file], stdout=output, stderr=output, env={})
    process = LoggedProcess("docker-registry", child, log)
    try:
        wait_until(partial(_is_listening, address), "the registry", [process])
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = "Bearer any"  # Enough for the registry's `silly` authentication.
            yield Registry(host, storage, session)
    finally:
        process.kill()
        reserved.release()


class Files(SimpleHTTPRequestHandler):
    """Also serves as a proxy for plain HTTP, to itself."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.path = urlsplit(self.path).path
        trouble = next((each for end, each in self.server.troubles.items() if self.path.endswith(end)), None)
        with suppress(ConnectionError):
            (trouble or SimpleHTTPRequestHandler.do_GET)(self)

    def do_CONNECT(self):
        self.server.requests.append((self.path, self.headers))
        self.send_error(502)

    def cut(self, *, with_length=True):
        content = Path(self.translate_path(self.path)).read_bytes()
        self.send_response(200)
        if with_length:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2])

    def stall(self):
        """Sends half, and then nothing until the client has gone."""
        self.cut()
        self.server.stalled.set()
        self.rfile.read(1)

    def log_message(self, *_):
        pass


@contextmanager
def serving_files(folder, *, port=0):
    """`troubles` maps the end of a path to a function that answers for it, such as `Files.cut`."""
    with ThreadingHTTPServer((LOOPBACK, port), partial(Files, directory=folder)) as server:
        server.url, server.folder = f"http://{LOOPBACK}:{server.server_port}", folder
        server.requests, server.troubles, server.stalled = [], {}, threading.Event()
        (thread := threading.Thread(target=server.serve_forever, args=[0.01])).start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def publish(folder, url, content):
    """Puts a file where a mirror that serves `folder` must have it."""
    (path := folder / urlsplit(url).path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def _platform(name):
    return dict(zip(("os", "architecture"), name.split("/"), strict=True))


def _described(media_type, content):
    return {"mediaType": media_type, "digest": f"sha256:{hashlib.sha256(content).hexdigest()}", "size": len(content)}


def _is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
