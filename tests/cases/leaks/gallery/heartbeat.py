"""A thread that nobody stops."""

import threading

from .common import Stamper


class Leaky(Stamper):
    def __init__(self, client):
        super().__init__(client)
        self.stopped = threading.Event()
        threading.Thread(target=self.stopped.wait, name="heartbeat", daemon=True).start()


class Corrected(Leaky):
    def close(self):
        self.stopped.set()
