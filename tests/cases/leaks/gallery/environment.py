"""A setting for a child process goes into this process's environment."""

import os

from .common import Stamper


class Leaky(Stamper):
    def handle(self, config_map):
        os.environ["GALLERY_CLUSTER"] = self.client.cluster


class Corrected(Stamper):
    def handle(self, config_map):
        self.environment = {**os.environ, "GALLERY_CLUSTER": self.client.cluster}
