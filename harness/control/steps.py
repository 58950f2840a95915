"""Steps: what can be done to a fleet, as data. A list of them is a scenario, and needs no answer to be written."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from harness.documents import validated
from harness.errors import InputError
from harness.links.faults import Fault
from harness.topology.schema import Name, Section
from harness.topology.topology import SYSTEM_NAME

_Count = Annotated[int, Field(ge=1, strict=True)]


class Inject(Section):
    """Put a fault in force. Later steps refer to it by `name`."""

    step: Literal["inject"] = "inject"
    name: Name
    fault: Fault


class WaitHit(Section):
    step: Literal["wait-hit"] = "wait-hit"
    name: Name
    count: _Count = 1
    timeout: float | None = Field(default=None, ge=0, le=3600, strict=True)


class Release(Section):
    """Let the oldest `count` held requests or events go on, by default all."""

    step: Literal["release"] = "release"
    name: Name
    count: _Count | None = None


class EndFault(Section):
    step: Literal["end-fault"] = "end-fault"
    name: Name


class EndJob(Section):
    """Wait until a job runs, and end it."""

    step: Literal["end-job"] = "end-job"
    kind: str
    name: str
    namespace: str | None = None
    result: Literal["succeed", "fail", "stop"] = "succeed"
    message: str | None = None
    on: str | None = None
    """The worker whose copy ends. By default it is the one that the manager chose."""


class KillController(Section):
    step: Literal["kill-controller"] = "kill-controller"
    cluster: str
    name: str = SYSTEM_NAME


class StartController(Section):
    step: Literal["start-controller"] = "start-controller"
    cluster: str
    name: str = SYSTEM_NAME


class RunCanaries(Section):
    step: Literal["run-canaries"] = "run-canaries"
    kind: str


Step = Inject | WaitHit | Release | EndFault | EndJob | KillController | StartController | RunCanaries


def step_of(data: Mapping[str, Any], source: str) -> Step:
    """The reverse of a step's `model_dump`."""
    models: dict[str, type[Step]] = {each.model_fields["step"].default: each for each in get_args(Step)}
    if not isinstance(name := data.get("step"), str) or name not in models:
        problem = "is missing" if name is None else f"there is no step {name!r:.80}"
        raise InputError(source, f"{problem}; use one of {', '.join(models)}", field="step")
    return validated(models[name], data, source)
