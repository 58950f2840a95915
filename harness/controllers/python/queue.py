"""A work queue that holds each key once, with delays and backoff."""

import heapq
import threading
import time

from harness.kube.objects import Key

FIRST_BACKOFF = 0.005
LONGEST_BACKOFF = 1.0


class WorkQueue:
    """For one consumer. A key that is added while it is being worked on is handed out again."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._ready: dict[Key, None] = {}
        self._due: dict[Key, float] = {}
        self._timers: list[tuple[float, Key]] = []
        self._backoff: dict[Key, float] = {}
        self._stopped = False
        self._is_handed_out = False

    def add(self, key: Key) -> None:
        with self._changed:
            self._ready[key] = None
            self._changed.notify()

    def add_after(self, key: Key, seconds: float) -> None:
        """Of several delays for one key, the one that ends first counts."""
        due = time.monotonic() + seconds
        with self._changed:
            if due < self._due.get(key, float("inf")):
                self._due[key] = due
                heapq.heappush(self._timers, (due, key))
                self._changed.notify()

    def retry(self, key: Key) -> float:
        """Add the key after a delay, which is returned, and which doubles until `forget`."""
        delay = self._backoff.get(key, FIRST_BACKOFF)
        self._backoff[key] = min(delay * 2, LONGEST_BACKOFF)
        self.add_after(key, delay)
        return delay

    def forget(self, key: Key) -> None:
        self._backoff.pop(key, None)

    def get(self) -> Key | None:
        """Wait for the next key. None once the queue has been stopped."""
        with self._changed:
            self._is_handed_out = False
            while not self._stopped:
                now = time.monotonic()
                while self._timers and self._timers[0][0] <= now:
                    due, key = heapq.heappop(self._timers)
                    if self._due.get(key) == due:
                        del self._due[key]
                        self._ready[key] = None
                if self._ready:
                    key = next(iter(self._ready))
                    del self._ready[key]
                    self._is_handed_out = True
                    return key
                self._changed.wait(self._timers[0][0] - now if self._timers else None)
            return None

    def has_work(self, within: float) -> bool:
        """Whether a key is being worked on, or is due within that many seconds. A retry is no new work."""
        with self._changed:
            soon = time.monotonic() + within
            is_due = any(due <= soon for key, due in self._due.items() if key not in self._backoff)
            return not self._stopped and (self._is_handed_out or bool(self._ready) or is_due)

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
