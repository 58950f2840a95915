"""What other clients than the harness's own send: protobuf, and a ServiceAccount's token."""

from dataclasses import replace

from harness.kube.api import Api
from harness.kube.rbac import SERVICE_ACCOUNT

JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"


def field(number, value):
    """A protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(value)]) + value


def protobuf(api_version, kind, message):
    return b"k8s\x00" + field(1, field(1, api_version) + field(2, kind)) + field(2, message)


def send(api, method, target, body=b"", encoding=JSON):
    """The answer to exactly these bytes, whatever its status."""
    connection = api._connection
    headers = {"Authorization": f"Bearer {connection.token}", "Accept": encoding, "Content-Type": encoding}
    pools = api.api_client.rest_client.pool_manager
    return pools.urlopen(method, connection.server + target, body=body, headers=headers, timeout=30)


def new_token(cluster, name, **spec):
    """That of a new ServiceAccount, which has no rights yet."""
    cluster.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
    return cluster.call("POST", SERVICE_ACCOUNT.path("default", name, "token"), {"spec": spec})["status"]["token"]


def with_token(cluster, token):
    """A client on the test's own link."""
    return Api(replace(cluster._connection, token=token))
