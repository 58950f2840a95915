"""Time that injected holds take, which must not count towards any timeout."""

import time


class Stopwatch:
    """Runs while at least one `with` block is open. One thread runs it; any may read it."""

    def __init__(self) -> None:
        self._open = 0
        self._reading: tuple[float, float | None] = (0.0, None)

    @property
    def seconds(self) -> float:
        total, since = self._reading
        return total if since is None else total + time.monotonic() - since

    def __enter__(self) -> None:
        self._open += 1
        self._reading = (self.seconds, time.monotonic())

    def __exit__(self, *_: object) -> None:
        self._open -= 1
        if not self._open:
            self._reading = (self.seconds, None)
