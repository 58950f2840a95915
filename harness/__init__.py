"""Real MultiKueue clusters for each pytest test.

A test takes the `fleet` fixture, and a script calls `open_fleet`. Either gets a `Fleet`: a manager cluster and its
workers, with real apiservers. No container runs. The job operators are stand-ins unless you pass `--operator`, and
unless you pass `--kueue`, MultiKueue is played by the harness's reference controllers, which are not Kueue.

```python
from harness import jobs


def test_a_rayjob_runs_on_a_worker(fleet):
    job = fleet.submit(jobs.rayjob("train"))
    assert job.wait_running() in fleet.workers
```

Ask for help on a name, as in `help(harness.Fleet)`:

- Fleets and jobs: `Fleet`, `Cluster`, `Job`, `Node`, `AdmissionCheck`, `open_fleet`, and the builders in `jobs`.
- Reading objects: `dig`, `is_true`, `condition`, `set_condition`, `parse_quantity`.
- Faults: `Fault`, `State`, `ActiveFault`, `Controller`, and its metrics' `Sample`.
- What happened: `History`, `Change`, `Timeline`, `Violation`.
- Your own controller: `Reconciler`, `Client`, `Key`, `Watch`, `owner_key`, `Trigger`, `Webhook`, `Admission`, `Denied`.
- State that its clusters share, in any language: `run_canaries`.
- Errors of a request: `RequestError`, `ApiError`, `NotFoundError`, `ConflictError`, `UnreachableError`.
- Other errors: `WaitTimeoutError`, `HarnessError`, `FleetError`, `InputError`, `InfrastructureError`.

What is named in `__all__` is the whole public API. Names load on first use, so that the pytest plugin costs nothing to
a run that uses no fleet.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
