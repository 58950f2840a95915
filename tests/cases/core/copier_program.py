"""A small controller, run as a process by tests/controllers/test_programs.py. It shares no code with the harness.

It copies `data.in` to `data.out` in ConfigMaps, stamps new ones through a webhook, and misbehaves on request.
"""

import base64
import json
import os
import ssl
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

CONFIG = json.loads(Path(sys.argv[1]).read_text())
KUBECONFIG = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
CLUSTER = KUBECONFIG["clusters"][0]["cluster"]
TRUST = ssl.create_default_context(cadata=base64.b64decode(CLUSTER["certificate-authority-data"]).decode())
HEADERS = {
    "Authorization": f"Bearer {KUBECONFIG['users'][0]['user']['token']}",
    "Content-Type": "application/merge-patch+json",
}


def call(method, path, body=None):
    url = f"{CLUSTER['server']}/api/v1/namespaces/default/configmaps{path}"
    request = urllib.request.Request(url, body and json.dumps(body).encode(), HEADERS, method=method)
    return urllib.request.urlopen(request, context=TRUST)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({})

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stamp = [{"op": "add", "path": "/metadata/labels", "value": {"stamped-on": CONFIG["cluster"]}}]
        patch = base64.b64encode(json.dumps(stamp).encode()).decode()
        response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
        self.answer({**review, "response": response})

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def serve(port, certificates=None):
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    if certificates:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{certificates}/tls.crt", f"{certificates}/tls.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


if __name__ == "__main__":
    print(f"started as {os.getpid()} with {os.environ['GREETING']}", flush=True)
    serve(CONFIG["webhook_port"], CONFIG["certificates"])
    events = call("GET", "?watch=true")
    serve(CONFIG["port"])
    for line in events:
        obj = json.loads(line)["object"]
        data = obj.get("data", {})
        if "say" in data:
            print(data["say"], flush=True)
        if "exit" in data:
            sys.exit(int(data["exit"]))
        if "in" in data and data.get("out") != data["in"]:
            try:
                call("PATCH", f"/{obj['metadata']['name']}", {"data": {"out": data["in"]}}).close()
            except urllib.error.HTTPError as error:
                if error.code != 404:  # An event can be older than its object's deletion.
                    raise
