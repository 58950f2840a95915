"""A webhook reads through a class attribute, with the official client."""

from kubernetes.client import CustomObjectsApi

from harness import Webhook

from .common import Stamper


class Corrected(Stamper):
    def __init__(self, client):
        super().__init__(client)
        self.api = CustomObjectsApi(client.api_client)

    def webhooks(self):
        return [Webhook("ConfigMap", self.admit)]

    def admit(self, admission):
        self.api.list_cluster_custom_object("kueue.x-k8s.io", "v1beta2", "resourceflavors")


class Leaky(Corrected):
    def __init__(self, client):
        self.client = client
        Leaky.api = CustomObjectsApi(client.api_client)
