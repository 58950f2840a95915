"""A task in a thread pool reads the cache of the instance that was built last."""

from concurrent.futures import ThreadPoolExecutor

from .common import Stamper

cache = None


class Corrected(Stamper):
    def handle(self, config_map):
        with ThreadPoolExecutor(2) as pool:
            pool.submit(self.count).result()

    def count(self):
        return len(self.client.cache.list("ConfigMap"))


class Leaky(Corrected):
    def __init__(self, client):
        global cache
        super().__init__(client)
        cache = client.cache

    def count(self):
        return len(cache.list("ConfigMap"))
