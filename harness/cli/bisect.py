"""`mkharness bisect`."""


def bisect() -> None:
    raise NotImplementedError
