"""The kubeconfigs that a manager holds for its workers."""

import base64

import yaml

from harness.errors import InputError, WrongTypeError
from harness.kube import kueue
from harness.kube.api import Api
from harness.kube.objects import Obj, dig
from harness.kube.resources import SECRET
from harness.kube.spelling import as_text


class WorkerKubeconfig:
    def __init__(self, manager: Api, manager_name: str, worker: str, namespace: str) -> None:
        self._manager, self._namespace = manager, namespace
        self._subject = f"MultiKueueCluster {worker} on {manager_name}"
        if (cluster := manager.find(kueue.MULTIKUEUE_CLUSTER, worker)) is None:
            raise InputError(self._subject, "is not there; ask the manager, and name one of its workers")
        source = dig(cluster, "spec.clusterSource.kubeConfig", {})
        if source.get("locationType") != SECRET.kind:
            raise InputError(self._subject, "has its kubeconfig in no Secret; change the file or the ClusterProfile")
        self._secret: str = source["location"]

    def read(self) -> Obj:
        encoded = dig(self._manager.get(SECRET, self._secret, self._namespace), "data.kubeconfig", "")
        try:
            kubeconfig = yaml.safe_load(base64.b64decode(encoded))
        except yaml.YAMLError:
            kubeconfig = None
        if not isinstance(kubeconfig, dict):
            raise InputError(self._subject, f"its Secret {self._secret} holds no kubeconfig; set a whole one first")
        return kubeconfig

    def write(self, kubeconfig: Obj | str | None, server: str | None) -> None:
        if (kubeconfig is None) == (server is None):
            raise WrongTypeError("set_worker_kubeconfig", "give either a kubeconfig or server=")
        if kubeconfig is None:
            kubeconfig = self.read()
            for each in kubeconfig["clusters"]:
                each["cluster"]["server"] = as_text(server, "server")
        if not isinstance(kubeconfig, dict | str):
            raise WrongTypeError("kubeconfig", f"it is a {type(kubeconfig).__name__}; give a dict, or a file's text")
        text = kubeconfig if isinstance(kubeconfig, str) else yaml.safe_dump(kubeconfig)
        self._manager.patch(SECRET, self._secret, {"stringData": {"kubeconfig": text}}, self._namespace)
