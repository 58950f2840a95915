"""What `load_kube_config()` does: one cluster becomes the whole process's default."""

from kubernetes.client import Configuration, CustomObjectsApi

from .common import Stamper


class Leaky(Stamper):
    def __init__(self, client):
        super().__init__(client)
        Configuration.set_default(Configuration(host=client.api_client.configuration.host))


class Corrected(Stamper):
    def __init__(self, client):
        super().__init__(client)
        self.api = CustomObjectsApi(client.api_client)
