"""The planes of one pytest process: handed out pristine, taken back and rewound or replaced."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

from harness.downloads.cache import cached_json
from harness.machine.capacity import MEGABYTES_PER_PLANE, capacity, require_disk_space
from harness.machine.workspace import Workspace
from harness.planes.backend import Backend
from harness.planes.blueprint import Blueprint
from harness.planes.pki import Authority
from harness.planes.plane import Address, Plane
from harness.planes.renewal import Renewal, has_grown
from harness.planes.rewind import rewind
from harness.planes.warm import WarmPlane, WarmPlanes

_T = TypeVar("_T")
_R = TypeVar("_R")
_log = logging.getLogger(__name__)
_REVISIONS_PER_COMPACTION = 1000
# A plane holds some 400 MB, and its boot costs about as much as five tests.
SPARE_FOR_TESTS = 30


def in_parallel(work: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
    """`work` on every item at once. All have ended by the time the first error is raised."""
    with ThreadPoolExecutor(8, thread_name_prefix="mkharness") as threads:
        futures = [threads.submit(work, item) for item in items]
    return [future.result() for future in futures]


class Pool:
    def __init__(self, backend: Backend, workspace: Workspace, *, reuse: bool = True, warm_for: float = 0) -> None:
        """With `warm_for`, planes come from earlier runs, and stay for that many seconds after this one."""
        require_disk_space(workspace.folder)
        self.tls = Authority("mkharness-ca").issue(workspace.folder / "tls")
        # Kueue is handed this one's key, so it is not the one that vouches for the links.
        self._webhook_authority = cache(partial(Authority, "kueue-ca", use_rsa=True))
        self._warm = WarmPlanes(backend.binaries, self.tls, self._webhook_authority, warm_for) if warm_for else None
        self._backend = backend
        self._workspace = workspace
        self._reuse = reuse
        self._idle: dict[Plane, int] = {}
        """Each with the number of tests that have gone by without it. The last one used comes first."""
        self._next_compaction: dict[Plane, int] = {}
        self._renewal = Renewal(self._successor_of)

    def acquire(self, blueprints: Sequence[Blueprint]) -> list[Plane]:
        """One pristine plane per blueprint, booting those that are not idle."""
        require_disk_space(self._workspace.folder)
        found = [self._take_idle(blueprint) for blueprint in blueprints]
        planes = [plane or self._new_plane(each) for plane, each in zip(found, blueprints, strict=True)]
        if new := [plane for plane in planes if plane not in found]:
            # Idle planes are of other blueprints; keep at most as many as are in use, to bound memory.
            most_idle = 0 if self._is_memory_short() else len(planes)
            while len(self._idle) > most_idle:
                self.discard(next(reversed(self._idle)))
            try:
                require_disk_space(self._workspace.folder, MEGABYTES_PER_PLANE * len(new))
                states = {each: self._state(each) for each in {plane.blueprint for plane in new}}
                in_parallel(lambda plane: plane.boot(states[plane.blueprint]), new)
            except BaseException:
                for plane in planes:
                    self.discard(plane)
                raise
        return planes

    def release(self, planes: Sequence[Plane]) -> None:
        """Take planes back. Nothing may be able to write to them any more."""
        reasons = in_parallel(rewind if self._reuse else lambda _: "isolation is `fresh`", planes)
        pristine = []
        for plane, reason in zip(planes, reasons, strict=True):
            if reason is None:
                self._compact(plane)
                pristine.append(plane)
            else:
                _log.info("replacing a control plane: %s", reason)
                self.discard(plane)
        # The same planes serve the next test, so that those which only a larger fleet needed grow old.
        self._idle = dict.fromkeys(pristine, 0) | {plane: tests + 1 for plane, tests in self._idle.items()}
        for plane in [each for each, tests in self._idle.items() if tests >= SPARE_FOR_TESTS]:
            self.discard(plane)
        # A spare plane, and a successor that boots beside a grown one, only save time.
        if self._is_memory_short():
            for plane in [each for each, tests in self._idle.items() if tests or has_grown(each)]:
                self.discard(plane)
        for old, new in self._renewal.step(self._idle).items():
            self._idle = {new if plane is old else plane: tests for plane, tests in self._idle.items()}
            self.discard(old)

    def discard(self, plane: Plane) -> None:
        self._idle.pop(plane, None)
        self._next_compaction.pop(plane, None)
        plane.destroy()

    def close(self) -> None:
        self._renewal.close()
        in_parallel(self._leave, list(self._idle))

    def _is_memory_short(self) -> bool:
        """Whether the machine lacks room for as much again as the idle planes hold."""
        return capacity().free_gib * 2**30 < 10**6 * sum(each.megabytes() for each in self._idle)

    def _leave(self, plane: Plane) -> None:
        if self._warm and isinstance(plane, WarmPlane) and not has_grown(plane):
            self._warm.leave(plane)
        else:
            self.discard(plane)

    def _take_idle(self, blueprint: Blueprint) -> Plane | None:
        for plane in [each for each in self._idle if each.blueprint == blueprint]:
            del self._idle[plane]
            if not plane.death():
                return plane
            self.discard(plane)
        return self._warm.take(blueprint) if self._warm else None

    def _new_plane(self, blueprint: Blueprint) -> Plane:
        if blueprint.conversion:
            self._webhook_authority()  # Here, since planes boot in parallel and must agree on it.
        return self._warm.new(blueprint) if self._warm else self._plane_of_this_run(blueprint)

    def _successor_of(self, old: Plane) -> tuple[Plane, Callable[[], None]]:
        require_disk_space(self._workspace.folder, 2 * MEGABYTES_PER_PLANE)
        state, new = self._state(old.blueprint), self._new_plane(old.blueprint)
        return new, partial(new.boot, state)

    def _plane_of_this_run(self, blueprint: Blueprint) -> Plane:
        folder = self._workspace.new_folder("plane")
        return Plane(blueprint, self._backend, folder, self.tls, self._webhook_authority, Address.new())

    def _state(self, blueprint: Blueprint) -> dict[str, str]:
        folder = blueprint.state_folder(self._backend.binaries.kubernetes_version)
        state: dict[str, str] = cached_json(folder, lambda: self._prepare(blueprint))
        return state

    def _prepare(self, blueprint: Blueprint) -> dict[str, str]:
        plane = self._plane_of_this_run(blueprint)
        try:
            return plane.prepare()
        finally:
            plane.destroy()

    def _compact(self, plane: Plane) -> None:
        """Keep etcd from growing. Staying one round behind leaves the apiserver's own watches alone."""
        revision = plane.etcd.revision()
        due = self._next_compaction.setdefault(plane, revision)
        if revision - due >= _REVISIONS_PER_COMPACTION:
            plane.etcd.compact(due)
            self._next_compaction[plane] = revision
