"""A mutable default argument."""

from .common import Stamper


class Leaky(Stamper):
    def __init__(self, client, handled=[]):  # noqa: B006
        super().__init__(client)
        self.handled = handled

    def handle(self, config_map):
        self.handled.append(config_map["metadata"]["name"])


class Corrected(Leaky):
    def __init__(self, client, handled=()):
        super().__init__(client, list(handled))
