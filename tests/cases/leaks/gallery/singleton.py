"""A factory that returns the same instance for every cluster."""

from .common import Stamper

instance = None


def Leaky(client):
    global instance
    instance = instance or Stamper(client)
    return instance


def Corrected(client):
    return Stamper(client)
