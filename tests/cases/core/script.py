"""Run by tests/test_api.py with plain Python, with the names of the ways to leave a fleet. It prints how each ended."""

import json
import sys
from contextlib import ExitStack, suppress

from harness import FleetError, Violation, Watch, open_fleet

SEEN = []
PASSWORD = "".join(["hunter", "-two"])


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


def bare(**overrides):
    return open_fleet("bare", workers=1, **overrides)


class Idle:
    def __init__(self, client):
        self.client = client

    def watches(self):
        return [Watch("ConfigMap")]

    def reconcile(self, key):
        pass


class Raises(Idle):
    def reconcile(self, key):
        if key.name == "trap":
            raise RuntimeError(f"planted, with {PASSWORD}")


class KeepsItsClient(Idle):
    def __init__(self, client):
        type(self).client = client


class KeepsWhatItSaw(Idle):
    def reconcile(self, key):
        SEEN.append(self.client.find("ConfigMap", "seen"))


def nothing_is_forbidden(timeline):
    for change in timeline.changes:
        if change.key.name == "forbidden":
            yield Violation("it was made", [change])


def a_caught_finding():
    with bare(reconcilers=[Raises]) as fleet, suppress(FleetError):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
        fleet.manager.create(secret | {"stringData": {"password": PASSWORD}})
        fleet.manager.create(config_map("trap"))
        fleet.manager.wait("ConfigMap", "never")


def an_exit():
    with bare(invariants=[nothing_is_forbidden]) as fleet:
        fleet.manager.create(config_map("forbidden"))
        sys.exit(0)


def its_own_error():
    with bare() as fleet:
        raise KeyError(fleet.manager.name)


def a_leak():
    reconcilers = [{"factory": each, "clusters": "manager"} for each in (KeepsItsClient, KeepsWhatItSaw)]
    with ExitStack() as stack:  # As a notebook does.
        fleet = stack.enter_context(bare(reconcilers=reconcilers))
        fleet.manager.create(config_map("seen"))
        fleet.eventually(lambda: any(SEEN))


def an_interrupt():
    with bare() as fleet:
        fleet.inject("answer", resource="Secret")
        raise KeyboardInterrupt


def the_wrong_order():
    with ExitStack() as second, ExitStack() as first:
        first.enter_context(bare(fleet_leaks="off"))
        second.enter_context(bare(fleet_leaks="off"))


endings = {}
for name in sys.argv[1:]:
    try:
        globals()[name]()
        endings[name] = ["passed", "", []]
    except BaseException as error:
        endings[name] = [type(error).__name__, str(error), getattr(error, "__notes__", [])]
print(json.dumps(endings))
