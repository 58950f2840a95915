"""Run by tests/planes/test_privacy.py: what a user with no credential gets from a fleet's ports and files."""

import encodings.idna  # noqa: F401  Loaded now: the other user may be unable to read this Python's files.
import http.client
import json
import os
import ssl
import sys

NOBODY = 65534


def answer(port, path, tls):
    connection = (
        http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=ssl._create_unverified_context())
        if tls
        else http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    )
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return "refused"


def can_read(path):
    try:
        os.close(os.open(path, os.O_RDONLY))
    except PermissionError:
        return False
    return True


given = json.load(sys.stdin)
if os.getuid() == 0:
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
answers = {
    port: [answer(port, path, tls) for path in ("/version", "/api/v1/secrets") for tls in (True, False)]
    for port in given["ports"]
}
readable, visible = list(filter(can_read, given["files"])), list(filter(os.path.exists, given["sockets"]))
json.dump({"answers": answers, "readable": readable, "visible": visible}, sys.stdout)
