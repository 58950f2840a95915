"""`functools.cache` on a method keeps every instance, and so its client."""

import functools

from .common import Stamper


class Leaky(Stamper):
    @functools.cache  # noqa: B019
    def flavors(self):
        return len(self.client.list("ResourceFlavor"))

    def handle(self, config_map):
        self.flavors()


class Corrected(Stamper):
    @functools.cached_property
    def flavors(self):
        return len(self.client.list("ResourceFlavor"))

    def handle(self, config_map):
        assert self.flavors == 0
