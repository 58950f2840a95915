"""Who a link's client is to the apiserver. Use it on the loop thread only."""

import hmac

import orjson

from harness.kube.objects import Obj, dig
from harness.kube.rbac import SERVICE_ACCOUNT, user_of
from harness.links.upstream import Upstream
from harness.links.wire import Head

NO_TOKEN = "the account can get no token"
_TOKEN_SECONDS = 365 * 24 * 3600
_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"


class UnauthorizedError(Exception):
    def __init__(self, message: str, user: str = "") -> None:
        super().__init__(message)
        self.user = user


class Credentials:
    """An account's own token is sent. Impersonating it would let a client's own `Impersonate-*` headers through."""

    def __init__(self, upstream: Upstream, link_token: str, account: str) -> None:
        self.account = account
        """`NAMESPACE/NAME` of the ServiceAccount that the link's own token stands for. Empty for an administrator."""
        self._upstream = upstream
        self._link_token = link_token
        self._issued: dict[str, str] = {}
        self._reviewed: dict[bytes, str] = {}

    async def sign(self, head: Head) -> str:
        """Put the credential for the apiserver into `head`, and give its user. That is empty for an administrator."""
        if not carries_token(head, self._link_token):
            return await self._owner_of(head.header(b"authorization"))
        account = self.account
        token = await self._token_of(account) if account else self._upstream.admin_token
        head.headers = [each for each in head.headers if each[0].lower() != b"authorization"]
        head.headers.append((b"Authorization", f"Bearer {token}".encode()))
        return account and user_of(account)

    async def _token_of(self, account: str) -> str:
        if account not in self._issued:
            namespace, _, name = account.partition("/")
            path = SERVICE_ACCOUNT.path(namespace, name, "token")
            answer = await self._post(path, {"spec": {"expirationSeconds": _TOKEN_SECONDS}})
            if not (token := dig(answer, "status.token")):
                raise UnauthorizedError(f"{NO_TOKEN}: {answer.get('message')}", user_of(account))
            self._issued[account] = token
        return self._issued[account]

    async def _owner_of(self, authorization: bytes) -> str:
        """A ServiceAccount's token passes as it is. A stranger must not get into the history, nor set off a fault."""
        if authorization not in self._reviewed and authorization.startswith(b"Bearer eyJ"):
            token = authorization.removeprefix(b"Bearer ").decode("latin-1")
            if user := dig(await self._post(_REVIEWS, {"spec": {"token": token}}), "status.user.username"):
                self._reviewed[authorization] = user
        if authorization not in self._reviewed:
            raise UnauthorizedError("this link needs its own token, or that of one of its cluster's ServiceAccounts")
        return self._reviewed[authorization]

    async def _post(self, path: str, body: Obj) -> Obj:
        headers = [
            (b"Host", b"localhost"),
            (b"Content-Type", b"application/json"),
            (b"Authorization", f"Bearer {self._upstream.admin_token}".encode()),
        ]
        _, content = await self._upstream.exchange(Head(b"POST", path.encode(), headers=headers), orjson.dumps(body))
        answer: Obj = orjson.loads(content)
        return answer


def carries_token(head: Head, token: str) -> bool:
    return hmac.compare_digest(head.header(b"authorization"), f"Bearer {token}".encode())
