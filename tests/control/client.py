"""Talking to a `mkharness exec` from outside, as its command would."""

import http.client
import json
import socket
import sys
from pathlib import Path

from tests.processes import MKHARNESS

# It tells its environment, and passes once it gets SIGUSR1.
WAITING = """
import json, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
with open("told.partial", "w") as file:
    json.dump(dict(os.environ), file)
os.rename("told.partial", "told.json")
signal.sigwait([signal.SIGUSR1])
"""


class Control:
    def __init__(self, start, folder, *options, **variables):
        self.process = start(*MKHARNESS, "exec", *options, "--", sys.executable, "-c", WAITING, **variables)
        self.process.wait_for((folder / "told.json").exists)
        self.environment = json.loads((folder / "told.json").read_text())
        self.socket = Path(self.environment["MKHARNESS_CONTROL"])

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(200)
        connection.connect(str(self.socket))
        return connection

    def send(self, method, path, body=None):
        connection = http.client.HTTPConnection("fleet")
        connection.sock = self.connect()
        with connection.sock:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
            response = connection.getresponse()
            return response.status, json.load(response)

    def call(self, path, body=None):
        status, answer = self.send("GET" if body is None else "POST", f"/v1/{path}", body)
        assert status == 200, answer
        return answer

    def step(self, step, **fields):
        return self.call("steps", {"step": step, **fields})
