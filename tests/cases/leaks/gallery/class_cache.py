"""A cache that was meant to be each instance's is the class's."""

from .common import Stamper


class Leaky(Stamper):
    _cache = {}  # noqa: RUF012

    def handle(self, config_map):
        self._cache[config_map["metadata"]["name"]] = config_map["data"]


class Corrected(Leaky):
    def __init__(self, client):
        super().__init__(client)
        self._cache = {}
