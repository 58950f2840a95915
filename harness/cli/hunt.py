"""`mkharness hunt`."""


def hunt() -> None:
    raise NotImplementedError
