"""The command lines of a control plane's three programs."""

from pathlib import Path

from harness.machine.ports import LOOPBACK, ReservedPort
from harness.planes.pki import Certificate
from harness.planes.policies import gated_version

# Socket files in the plane's folder, which no other user can enter. A port would need TLS, which slows etcd's gRPC.
# etcd wants their names to look like a host and a port.
ETCD_SOCKET = "localhost:1"
_CLIENTS, _PEERS = f"unix://{ETCD_SOCKET}", "unix://localhost:2"
CONTROLLER_FLAGS = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")
NO_WATCH_LIST = "--feature-gates=WatchListClient=false"  # For a controller manager. The apiserver has WatchList off.


def etcd_arguments(folder: Path) -> list[str]:
    return [
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={_CLIENTS}",
        f"--advertise-client-urls={_CLIENTS}",
        f"--listen-peer-urls={_PEERS}",
        f"--initial-advertise-peer-urls={_PEERS}",
        f"--initial-cluster=default={_PEERS}",
        "--unsafe-no-fsync",
        "--backend-batch-interval=2s",
        # A lone member elects itself after one heartbeat, and then each heartbeat only costs CPU.
        "--heartbeat-interval=100",
        "--election-timeout=500",
        # The default keeps 100,000 writes in memory.
        "--snapshot-count=1000",
        "--max-snapshots=1",
        "--max-wals=1",
    ]


def apiserver_arguments(tls: Certificate, tokens: Path, port: ReservedPort) -> list[str]:
    return [
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={port.number}",
        f"--tls-cert-file={tls.cert}",
        f"--tls-private-key-file={tls.key}",
        f"--etcd-servers={_CLIENTS}",
        f"--token-auth-file={tokens}",
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={tls.key}",
        f"--service-account-signing-key-file={tls.key}",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--endpoint-reconciler-type=none",
        # No controller makes the default ServiceAccount that this plugin would demand of every Pod.
        "--disable-admission-plugins=ServiceAccount",
        "--allow-privileged",
        "--enable-priority-and-fairness=false",
        # The history reads objects straight from etcd.
        "--storage-media-type=application/json",
        # The pool compacts between tests, so that no test meets a compaction by chance.
        "--etcd-compaction-interval=0",
    ]


def feature_flags(kubernetes_version: str, *, mutating_policies: bool) -> list[str]:
    off = [
        "WatchList",  # It needs a newer etcd than conda-forge has.
        "APIServerIdentity",  # Its Lease would keep changing the baseline.
        "APIResponseCompression",  # Links read the answers to writes.
    ]
    if kubernetes_version.startswith("1.34."):
        off.append("SizeBasedListCostEstimate")  # With this etcd it only fills the log with timeouts.
    gates = "--feature-gates=" + ",".join(f"{gate}=false" for gate in off)
    if mutating_policies and (api_version := gated_version(kubernetes_version)):
        return [f"{gates},MutatingAdmissionPolicy=true", f"--runtime-config={api_version}=true"]
    return [gates]


def controller_manager_arguments(kubeconfig: Path, *, aggregates_roles: bool) -> list[str]:
    return [
        f"--kubeconfig={kubeconfig}",
        "--controllers=garbagecollector,namespace,ttl-after-finished" + ",clusterrole-aggregation" * aggregates_roles,
        *CONTROLLER_FLAGS,
        NO_WATCH_LIST,
    ]
