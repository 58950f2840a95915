"""A thread that a reconcile starts takes the client of whichever instance was built first."""

import threading

from .common import Stamper

clients = []


class Corrected(Stamper):
    def handle(self, config_map):
        thread = threading.Thread(target=self.audit)
        thread.start()
        thread.join()

    def audit(self):
        self.client.list("Secret")


class Leaky(Corrected):
    def __init__(self, client):
        super().__init__(client)
        clients.append(client)

    def audit(self):
        clients[0].list("Secret")
