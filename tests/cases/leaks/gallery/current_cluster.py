"""The name of "the" cluster is a global."""

from .common import Stamper

cluster = None


class Leaky(Stamper):
    def __init__(self, client):
        global cluster
        super().__init__(client)
        cluster = client.cluster


class Corrected(Stamper):
    def __init__(self, client):
        super().__init__(client)
        self.cluster = client.cluster
