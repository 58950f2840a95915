"""What must hold in every test, whatever the test itself asserts."""

from harness.history.invariant_types import Invariant
from harness.history.invariants.admission import admitted_before_running
from harness.history.invariants.ownership import foreign_objects_untouched, nothing_orphaned
from harness.history.invariants.placement import never_runs_on_manager, runs_on_one_worker
from harness.history.invariants.pod_placement import (
    no_pod_outlives_eviction,
    pods_on_assigned_flavor,
    pods_on_one_worker,
)
from harness.history.invariants.pod_requests import pods_within_reservation
from harness.history.invariants.quota import quota_comes_back, quota_never_exceeded
from harness.history.invariants.results import finished_stays_finished
from harness.history.invariants.statuses import legal_rayjob_transitions, mirrors_only_real_statuses

BUILT_IN: tuple[Invariant, ...] = (
    runs_on_one_worker,
    never_runs_on_manager,
    admitted_before_running,
    finished_stays_finished,
    mirrors_only_real_statuses,
    quota_never_exceeded,
    quota_comes_back,
    foreign_objects_untouched,
    nothing_orphaned,
    legal_rayjob_transitions,
    pods_on_one_worker,
    pods_within_reservation,
    pods_on_assigned_flavor,
    no_pod_outlives_eviction,
)
