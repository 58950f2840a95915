"""Which workers are offered a Workload."""

import time

from harness.kube.kueue import ALL_AT_ONCE, INCREMENTAL
from harness.kube.objects import Obj, dig, uid_of
from harness.systems.reference.config import ReferenceConfig


class Nominator:
    def __init__(self, config: ReferenceConfig) -> None:
        self._config = config
        self._round_ends: dict[str, float] = {}

    def nominate(self, workload: Obj, configured: list[str], connected: list[str]) -> tuple[list[str], float | None]:
        """The names for `status.nominatedClusterNames`, and the seconds until they may change."""
        present: list[str] = dig(workload, "status.nominatedClusterNames", [])
        if self._config.dispatcher == ALL_AT_ONCE:
            return sorted(connected), None
        if self._config.dispatcher != INCREMENTAL:
            return present, None
        now, length = time.monotonic(), self._config.incremental_round
        round_ends = self._round_ends.setdefault(uid_of(workload), now + length)
        if present and now < round_ends:
            return present, round_ends - now
        self._round_ends[uid_of(workload)] = now + length
        others = [name for name in configured if name not in present]
        return present + others[: self._config.incremental_step], length
