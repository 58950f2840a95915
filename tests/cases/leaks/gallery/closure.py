"""A decorator remembers its last argument."""

from .common import Stamper


def skipping_repeats(handle):
    last = None

    def wrapper(*arguments):
        nonlocal last
        if arguments[-1] != last:
            last = arguments[-1]
            handle(*arguments)

    return wrapper


class Leaky(Stamper):
    @skipping_repeats
    def handle(self, config_map):
        pass


class Corrected(Stamper):
    def __init__(self, client):
        super().__init__(client)
        self.handle = skipping_repeats(self.handle)
