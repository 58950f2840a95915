"""`mkharness compare`."""


def compare() -> None:
    raise NotImplementedError
