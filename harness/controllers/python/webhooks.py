"""Serving a Python controller's admission webhooks."""

import asyncio
import base64
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jsonpatch
import orjson

from harness.controllers.python.instance import Instance
from harness.controllers.python.reconciler import Admission, Denied, Webhook
from harness.errors import WrongTypeError
from harness.history.checks.laziness import refuse_lazy_result
from harness.kube.api import FAILED_REQUESTS
from harness.kube.errors import ClientClosedError
from harness.kube.objects import Obj, clone
from harness.links.host import LinkHost
from harness.links.listener import Listener
from harness.links.wire import Head, Wire, json_head


class WebhookServer:
    """Its address outlasts the controller's restarts. While the controller is down, calls fail."""

    def __init__(self, host: LinkHost, current: Callable[[], Instance | None]) -> None:
        self._loop = host.loop
        self._current = current
        self._ca_bundle = base64.b64encode(host.identity.ca_pem.encode()).decode()
        # The apiserver sends no credential, so only the path keeps the machine's other users out.
        self._secret = secrets.token_hex(16)
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="mkharness webhook")
        self._listener = Listener(host.identity.tls, self._handle)
        host.loop.run(self._listener.listen())

    def entries(self, instance: Instance, *, mutating: bool) -> list[Obj]:
        """The instance's webhooks, as they go into a webhook configuration."""
        entries = []
        for index, webhook in enumerate(instance.webhooks):
            if webhook.mutating != mutating:
                continue
            resource = instance.client.resource(webhook.kind)
            rule = {
                "apiGroups": [resource.group],
                "apiVersions": [resource.api_version.rpartition("/")[2]],
                "resources": [resource.plural],
                "operations": list(webhook.operations),
            }
            url = f"{self._listener.port.url}/{self._secret}/{index}"
            owner = instance.context.name.replace("@", ".")
            entries.append(
                {
                    "name": f"{resource.plural}-{index}.{owner}",
                    "clientConfig": {"url": url, "caBundle": self._ca_bundle},
                    "rules": [rule],
                    "admissionReviewVersions": ["v1"],
                    "sideEffects": "None",
                    "timeoutSeconds": 30,
                }
            )
        return entries

    def close(self) -> None:
        """Calls under way are answered by a reset, so that the apiserver does not wait for them."""
        self._loop.call(self._listener.close)
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _handle(self, wire: Wire, head: Head, body: bytes) -> None:
        secret, _, index = head.target.partition(b"?")[0].lstrip(b"/").partition(b"/")
        instance = self._current()
        if instance is None or not secrets.compare_digest(secret, self._secret.encode()):
            raise ConnectionResetError
        if int(index) >= len(instance.webhooks):  # It is still starting.
            raise ConnectionResetError
        review = orjson.loads(body)
        request = review.pop("request")
        response = await asyncio.get_running_loop().run_in_executor(
            self._threads, _decide, instance, instance.webhooks[int(index)], request
        )
        wire.send(json_head(200), orjson.dumps({**review, "response": {"uid": request["uid"], **response}}))


def _decide(instance: Instance, webhook: Webhook, request: Obj) -> Obj:
    original = request.get("object") or request["oldObject"]
    admission = Admission(request["operation"], clone(original), request.get("oldObject"), request["dryRun"])
    try:
        with instance.context.acting():
            result = webhook.handler(admission)
        _refuse_what_is_ignored(webhook, result, admission, is_edited=admission.object != original)
    except Denied as denial:
        return _refusal(403, str(denial))
    except (*FAILED_REQUESTS, ClientClosedError) as error:
        return _refusal(500, str(error))
    except BaseException as error:
        instance.context.fail(f"admitting a {original['kind']}", error)
        return _refusal(500, f"the webhook raised {error!r}")
    if not webhook.mutating or admission.object == original:
        return {"allowed": True}
    patch = orjson.dumps(jsonpatch.make_patch(original, admission.object).patch)
    return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch).decode()}


def _refuse_what_is_ignored(webhook: Webhook, result: object, admission: Admission, *, is_edited: bool) -> None:
    role = "the webhook's handler"
    refuse_lazy_result(result, role)
    if is_edited and (not webhook.mutating or admission.operation == "DELETE"):
        raise WrongTypeError(
            role, "its edit of the object would be ignored; only a mutating create or update takes one"
        )
    # A lambda that edits the object returns whatever its last call does.
    is_incidental = result is admission.object or (is_edited and not isinstance(result, bool | BaseException))
    if result is not None and not is_incidental:
        remedy = "edit admission.object in place to change it, or raise Denied to refuse it"
        raise WrongTypeError(role, f"it returned {result!r:.80}, which would be ignored; {remedy}")


def _refusal(code: int, message: str) -> Obj:
    return {"allowed": False, "status": {"code": code, "message": message}}
