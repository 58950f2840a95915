"""All that a scenario can do, each as the Python that does it. `choices.py` says when each is possible."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple


class Move(NamedTuple):
    line: str
    words: str
    family: str = ""
    """Moves of one family do much the same to a job. One with none only waits, or sets the scene."""
    closing: str = ""
    """What undoes it, at the end of its block. A line that starts with `with` needs none."""
    awaits: Literal["", "workload", "copy", "run"] = ""
    """What its call would wait for."""

    @property
    def is_block(self) -> bool:
        return self.line.startswith("with ") or bool(self.closing)


IDLE, HIT, ORIENT, SUBMIT, QUOTA, FAULT = "idle", "hit", "orient", "submit", "quota", "fault"
_WORKLOAD = '{job}.workload["metadata"]["name"]'
_ACTIVE = '{job}.patch_workload({{"spec": {{"active": %s}}}}%s)'
_RESIZE = '{job}.patch({{"spec": {{"parallelism": {value}}}}}%s)'
_STOP = '{on}.patch({kind}, {target}, {{"spec": {{"stopPolicy": %s}}}})'
_LIST = 'manager.patch("MultiKueueConfig", {target}, {{"spec": {{"clusters": [it.name for it in fleet.workers%s]}}}})'

MOVES: Mapping[str, Move] = MappingProxyType(
    {
        IDLE: Move("fleet.wait_idle()", ""),
        HIT: Move("{fault}.wait_hit()", ""),
        ORIENT: Move("one = {job}.wait_dispatched()", "Call the worker that gets {job} `one`.", awaits="copy"),
        "linger": Move("fleet.wait_idle(seconds={value})", "Let {value} s pass."),
        "reconnect": Move(
            'manager.wait("MultiKueueCluster", {on}.name, lambda it: is_true(it, "Active"), timeout=180)',
            "Wait until the manager has connected to {on} again.",
        ),
        # What the job's owner does
        SUBMIT: Move("{job} = fleet.submit({manifest}{with_priority})", "Submit {described}."),
        "succeed": Move("{job}.succeed({where})", "Let {job} succeed.", "end", awaits="run"),
        "fail": Move("{job}.fail({where})", "Let {job} fail.", "end", awaits="run"),
        "delete": Move("{job}.delete()", "Delete {job} on the manager.", "delete"),
        "deactivate": Move(_ACTIVE % (False, ""), "Deactivate {job}'s Workload.", "evict", awaits="workload"),
        "activate": Move(_ACTIVE % (True, ""), "Activate {job}'s Workload again.", awaits="workload"),
        "suspend": Move('{job}.patch({{"spec": {{"suspend": True}}}})', "Suspend {job} on the manager.", "suspend"),
        "resize": Move(_RESIZE % "", "Set {job}'s parallelism to {value} on the manager.", "resize"),
        "prioritize": Move(
            '{job}.patch({{"metadata": {{"labels": {{PRIORITY: {priority}}}}}}})',
            "Give {job} the priority {priority}.",
            "prioritize",
        ),
        "annotate": Move(
            '{job}.patch_workload({{"metadata": {{"annotations": {{"example.com/note": {value}}}}}}})',
            "Annotate {job}'s Workload.",
            awaits="workload",
        ),
        # What an administrator, or another user of a worker, does
        "delete-workload": Move(
            f'{{on}}.delete("Workload", {_WORKLOAD})', "Delete {job}'s Workload on {on}.", "tamper", awaits="workload"
        ),
        "delete-copy": Move("{on}.delete({kind}, {name})", "Delete the {kind} {job} on {on}.", "tamper"),
        "deactivate-copy": Move(
            _ACTIVE % (False, ", on={on}"), "Deactivate {job}'s Workload on {on}.", "tamper", awaits="workload"
        ),
        "resize-copy": Move(_RESIZE % ", on={on}", "Set {job}'s parallelism to {value} on {on}.", "tamper"),
        "namesake": Move("{on}.create({manifest})", "On {on}, create {described}, with no queue.", "namesake"),
        "delete-namesake": Move("{on}.delete({kind}, {name})", "Delete the {kind} {job} that is {on}'s own."),
        "local": Move("{on}.create({manifest})", "On {on}, queue {described}.", "rival"),
        "delete-local": Move('{on}.delete("Job", "local")', "Delete the Job that is {on}'s own."),
        QUOTA: Move("{on}.set_quota(cpu={value})", "Set {on}'s quota to {value} cpu."),
        "stop": Move(_STOP % "{value}", "Give {on}'s {kind} the policy {value}", "evict", _STOP % '"None"'),
        "remove": Move(_LIST % " if it is not {on}", "Take {on} out of the MultiKueueConfig", "outage", _LIST % ""),
        "rotate": Move(
            'manager.set_worker_kubeconfig({on}, manager.worker_kubeconfig({on}) | {{"preferences": {{}}}})',
            "Replace the kubeconfig for {on} with an equivalent one.",
            "rotate",
        ),
        # What machines and networks do
        "cut": Move("with fleet.link({on}).cut():", "Cut the manager off from {on}", "outage"),
        "down": Move("{controller}.kill()", "Kill {target} on {on}", "late", "{controller}.start()"),
        "stall": Move("with fleet.stall({value}):", "Hold up the jobs' {value}", "late"),
        FAULT: Move("with fleet.inject({value}, {traffic}){bound}:", "Inject {value} for {traffic_words}", "late"),
    }
)
