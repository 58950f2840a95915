"""Real MultiKueue clusters for each pytest test. What is named in `__all__` is the whole public API.

Names load on first use, so that the pytest plugin costs nothing to a run that uses no fleet.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness import jobs
    from harness.api import open_fleet
    from harness.controllers.controller import Controller
    from harness.controllers.python.client import Client
    from harness.controllers.python.reconciler import Admission, Denied, Reconciler, Trigger, Watch, Webhook, owner_key
    from harness.errors import FleetError, HarnessError, InfrastructureError, InputError, WaitTimeoutError
    from harness.fleet.cluster import Cluster
    from harness.fleet.faults import ActiveFault
    from harness.fleet.fleet import Fleet
    from harness.fleet.job import Job
    from harness.history.changes import Change
    from harness.history.history import History
    from harness.history.invariant import Timeline, Violation
    from harness.kube.errors import ApiError, ConflictError, NotFoundError, RequestError, UnreachableError
    from harness.kube.helpers import condition, dig, is_true, set_condition
    from harness.kube.objects import Key
    from harness.kube.quantities import parse_quantity
    from harness.links.faults import Fault, State

_EXPORTS = (
    ("api", ("open_fleet",)),
    ("errors", ("FleetError", "HarnessError", "InfrastructureError", "InputError", "WaitTimeoutError")),
    ("fleet.cluster", ("Cluster",)),
    ("controllers.controller", ("Controller",)),
    ("fleet.faults", ("ActiveFault",)),
    ("fleet.fleet", ("Fleet",)),
    ("fleet.job", ("Job",)),
    ("history.changes", ("Change",)),
    ("history.history", ("History",)),
    ("history.invariant", ("Timeline", "Violation")),
    ("kube.helpers", ("condition", "dig", "is_true", "set_condition")),
    ("kube.errors", ("ApiError", "ConflictError", "NotFoundError", "RequestError", "UnreachableError")),
    ("kube.objects", ("Key",)),
    ("kube.quantities", ("parse_quantity",)),
    ("links.faults", ("Fault", "State")),
    ("controllers.python.client", ("Client",)),
    (
        "controllers.python.reconciler",
        ("Admission", "Denied", "Reconciler", "Trigger", "Watch", "Webhook", "owner_key"),
    ),
)

__all__ = [
    "ActiveFault",
    "Admission",
    "ApiError",
    "Change",
    "Client",
    "Cluster",
    "ConflictError",
    "Controller",
    "Denied",
    "Fault",
    "Fleet",
    "FleetError",
    "HarnessError",
    "History",
    "InfrastructureError",
    "InputError",
    "Job",
    "Key",
    "NotFoundError",
    "Reconciler",
    "RequestError",
    "State",
    "Timeline",
    "Trigger",
    "UnreachableError",
    "Violation",
    "WaitTimeoutError",
    "Watch",
    "Webhook",
    "condition",
    "dig",
    "is_true",
    "jobs",
    "open_fleet",
    "owner_key",
    "parse_quantity",
    "set_condition",
]


def __getattr__(name: str) -> Any:
    if name == "jobs":
        return importlib.import_module("harness.jobs")
    for module, names in _EXPORTS:
        if name in names:
            return getattr(importlib.import_module(f"harness.{module}"), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
