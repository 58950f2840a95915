"""`mkharness components`."""


def components() -> None:
    raise NotImplementedError
