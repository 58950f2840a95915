"""The control socket: HTTP on a Unix socket that only its owner can open. One thread takes the calls, in turn."""

import asyncio
import logging
import os
import queue
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from http import HTTPStatus
from pathlib import Path

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from harness.control.routes import MOST_BYTES, Call, Json
from harness.links.loop import LoopThread
from harness.machine.workspace import Workspace

_NAME = "control.sock"
_LONGEST_ADDRESS = 100


class ControlServer:
    def __init__(self, workspace: Workspace) -> None:
        self._spare: Path | None = None
        self.path = workspace.folder / _NAME
        if len(os.fsencode(self.path)) > _LONGEST_ADDRESS:
            # No client could connect to a longer one.
            self._spare = Path(tempfile.mkdtemp(prefix="mkharness-control-", dir="/tmp"))
            remove = "import shutil, sys; shutil.rmtree(sys.argv[1])"
            workspace.if_killed([sys.executable, "-I", "-S", "-c", remove, str(self._spare)])
            self.path = self._spare / _NAME
        self._calls: queue.SimpleQueue[tuple[Call, Future[tuple[int, Json]]] | None] = queue.SimpleQueue()
        self._is_stopping = False
        self._loop = LoopThread()
        self._runner = self._loop.run(self._listen())

    def serve(self, answer: Callable[[Call], tuple[int, Json]]) -> None:
        """On this thread, until `stop`. A call whose client has gone by its turn is dropped."""
        while (waiting := self._calls.get()) and not self._is_stopping:
            call, future = waiting
            if future.set_running_or_notify_cancel():
                future.set_result(answer(call))

    def stop(self) -> None:
        """From any thread."""
        self._is_stopping = True
        self._calls.put(None)

    def close(self) -> None:
        self._loop.run(self._runner.cleanup())
        self._loop.close()
        if self._spare:
            shutil.rmtree(self._spare, ignore_errors=True)

    async def _listen(self) -> web.ServerRunner:
        # The client is told what is wrong with its HTTP. A traceback among the command's output would only alarm.
        silent = logging.Logger(__name__, logging.CRITICAL)
        server = web.Server(self._handle, logger=silent, access_log=None, handler_cancellation=True)
        await (runner := web.ServerRunner(server, shutdown_timeout=0.1)).setup()
        await web.UnixSite(runner, self.path).start()
        self.path.chmod(0o600)  # Its folder is private already.
        return runner

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        body = b""
        try:
            if request.headers.get("Expect", "").lower() == "100-continue" and _fits(request.content_length):
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            while _fits(request.content_length) and _fits(len(body)) and (more := await request.content.readany()):
                body += more
        except (web.RequestPayloadError, HttpProcessingError) as error:
            return _response(HTTPStatus.BAD_REQUEST, {"error": f"the request: its body cannot be read: {error}"})
        if not _fits(request.content_length) or not _fits(len(body)):
            problem = f"the request: is larger than the limit of {MOST_BYTES // 1024} KiB; send one step at a time"
            return _response(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": problem})
        future: Future[tuple[int, Json]] = Future()
        self._calls.put((Call(request.method, request.path, list(request.query.items()), body), future))
        return _response(*await asyncio.wrap_future(future))


def _fits(size: int | None) -> bool:
    return (size or 0) <= MOST_BYTES


def _response(status: int, content: Json) -> web.Response:
    if "error" in content:
        content = {"error": content["error"].encode(errors="backslashreplace").decode()}
    body = orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE)
    return web.Response(status=status, body=body, content_type="application/json")
