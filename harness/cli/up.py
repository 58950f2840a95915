"""`mkharness up`."""


def up() -> None:
    raise NotImplementedError
