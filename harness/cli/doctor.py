"""`mkharness doctor`."""


def doctor() -> None:
    raise NotImplementedError
