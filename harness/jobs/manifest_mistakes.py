"""Reading a manifest that no schema has checked, so that each mistake is named with its field."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from harness.jobs.kind import Component, JobKind, MissingDependencyError, Reader
from harness.jobs.usage import parse_number
from harness.kube.objects import Obj, dig

_MOST_PODS = 2**31 - 1
_COUNTS = ("replicas", "parallelism", "completions", "numOfHosts", "numNodes", "instances", "minAvailable")
_LISTS = ("containers", "initContainers", "sidecars", "workerGroupSpecs", "replicatedJobs", "runtimePatches", "tasks")
_MAPPINGS = ("spec", "template", "podTemplate", "trainer", "mlPolicy", "driver", "executor", "resourcesPerNode")
_AMOUNTS = (".resources.requests", ".resources.limits", "PerNode.requests", "PerNode.limits", ".spec.overhead")
_REQUIREMENTS = ("requests", "limits", "claims")
# Their keys are the user's own, and may happen to be one of the names above.
_FREE_FORM = (
    *("metadata", "labels", "annotations", "status", "env", "envVars", "volumes", "nodeSelector", "matchLabels"),
    *("rayStartParams", "sparkConf", "hadoopConf", "flinkConfiguration", "plugins", "ingress"),
)


class _Located(dict[str, Any]):
    """A mapping that says where it is when a field that it lacks is asked for."""

    def __init__(self, fields: Obj, path: str) -> None:
        super().__init__(fields)
        self._path = path

    def __missing__(self, field: str) -> NoReturn:
        raise ValueError(f"{_join(self._path, field)}: is missing; add it")


def read_components(kind: JobKind, job: Obj, cluster: Reader) -> list[Component]:
    """The job's components, each of which can be added up. Raises ValueError or MissingDependencyError."""
    with explained():
        components = kind.components(checked(job), cluster)
        names = [each.name for each in components]
        if not components:
            raise ValueError("spec: describes no pods; check its field names and their indentation")
        for each in components:
            if names.count(each.name) > 1:
                raise ValueError(f"two components are named {each.name!r}; rename one")
            if not dig(each.template, "spec.containers"):
                raise ValueError(f"the template of {each.name} has no spec.containers; check its indentation")
            if each.count > _MOST_PODS:
                raise ValueError(f"{each.name} has {each.count} pods; the limit is {_MOST_PODS}")
            _ = each.total
    return components


@contextmanager
def explained() -> Iterator[None]:
    """Turns whatever a kind trips over in a malformed job into a ValueError."""
    try:
        yield
    except MissingDependencyError:
        raise
    except KeyError as error:
        raise ValueError(f"a field {error} is missing; add it") from None
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"a field is empty or of the wrong type ({error}); compare it with the kind's CRD") from None


def checked(obj: Obj) -> Obj:
    """A copy without nulls, in which counts, quantities and lists of containers are what they must be."""
    copy: Obj = _checked(obj, "")
    return copy


def _checked(value: Any, path: str) -> Any:
    if isinstance(value, list):
        return [_checked(each, f"{path}[{index}]") for index, each in enumerate(value)]
    if not isinstance(value, dict):
        return value
    present = {name: each for name, each in value.items() if each is not None}
    return _Located({name: _checked_field(name, each, _join(path, name)) for name, each in present.items()}, path)


def _checked_field(name: str, value: Any, path: str) -> Any:
    if name in _FREE_FORM:
        return value
    if name in _COUNTS:
        if type(value) not in (int, float) or not 0 <= value <= _MOST_PODS or value != int(value):
            raise ValueError(f"{path}: {value!r} is not a count; write a whole number such as 2, without quotes")
        return int(value)
    if name in _LISTS and not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise ValueError(f"{path}: must be a list of mappings; start each entry with `- `")
    is_requirements = name == "resourcesPerNode" or (name == "resources" and "ontainers[" in path)
    if (name in _MAPPINGS or is_requirements or path.endswith(_AMOUNTS)) and not isinstance(value, dict):
        raise ValueError(f"{path}: must be a mapping; write it as `field: value` lines")
    if is_requirements and (stray := [each for each in value if each not in _REQUIREMENTS]):
        raise ValueError(f"{path}.{stray[0]}: is not a field here; put amounts under `requests` or `limits`")
    # Flink's `resources` take its own sizes as well, and it checks them itself.
    if path.endswith(_AMOUNTS) and "Manager.resources." not in path:
        for resource, amount in value.items():
            parse_number(amount, f"{path}.{resource}")
    return _checked(value, path)


def _join(path: str, field: str) -> str:
    return f"{path}.{field}" if path else field
