"""What one cluster shows of a job, without what varies from run to run."""

import re
from itertools import groupby

import yaml

from harness import dig
from harness.jobs.kinds.rayjob_states import state_of
from harness.kube.objects import clone, is_terminating, name_of

_VARYING = (
    (re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"), "<time>"),
    (re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"), "<uid>"),
)
# They follow the pods through steps that an operator may or may not catch.
_FLICKERING = ("HeadPodReady", "RayClusterProvisioned")


def states_of(versions):
    """The states that a job has been in. For most kinds each is a change of a condition, however those were batched."""
    if versions[0]["kind"] == "RayJob":
        return [state or "New" for state, _ in groupby(map(state_of, versions))]
    states, shown = [], {}
    for each in (each for version in versions for each in dig(version, "status.conditions", [])):
        type, status = each["type"], each["status"]
        if type not in _FLICKERING and shown.get(type, "False") != status:
            states.append(type if status == "True" else f"not {type}")
        shown[type] = status
    return states


def facts_of(versions, family):
    """By `Kind name: path`. `versions` are the job's so far, and `family` is it and its descendants as they are."""
    names = list(_generated_names(versions))

    def steady(text):
        for pattern, replacement in (*_VARYING, *names):
            text = pattern.sub(replacement, text)
        return text

    facts = {f"{versions[0]['kind']} {name_of(versions[0])}: states": " > ".join(states_of(versions))}
    for obj in family:
        title = steady(f"{obj['kind']} {name_of(obj)}")
        facts[title] = "terminating" if is_terminating(obj) else "present"
        for path, value in _leaves(_essence(clone(obj))):
            facts[f"{title}: {path}"] = steady(value) if isinstance(value, str) else value
    return facts


def disagreements(ours, theirs):
    """Each fact that differs, with both values. An object that one side lacks counts once."""
    shared = ours.keys() & theirs.keys()
    keys = [key for key in ours.keys() | theirs.keys() if ": " not in key or key.partition(": ")[0] in shared]
    keys += [key for key in shared if key.endswith(": states")]
    return {key: (ours.get(key), theirs.get(key)) for key in sorted(keys) if ours.get(key) != theirs.get(key)}


def _generated_names(versions):
    """A RayJob's random names, numbered so that it shows whether each attempt had its own."""
    generated = re.compile(rf"{name_of(versions[0])}-[a-z0-9]{{5}}")
    for field in ("rayClusterName", "jobId"):
        values = dict.fromkeys(dig(each, f"status.{field}", "") for each in versions)
        for attempt, value in enumerate(filter(generated.fullmatch, values), start=1):
            yield re.compile(re.escape(value)), f"{name_of(versions[0])}-<{attempt}>"


def _essence(obj):
    kept = ("labels", "annotations", "finalizers", "ownerReferences")
    obj["metadata"] = {name: obj["metadata"].get(name) for name in kept}
    status = obj.get("status", {})
    if obj["kind"] == "RayJob" and status.get("jobStatus") not in ("PENDING", "RUNNING"):
        # KubeRay no longer copies it, or does not yet, so the rest is of whichever moment it last looked at.
        status["rayClusterStatus"] = {"state": dig(status, "rayClusterStatus.state")}
    if obj["kind"] == "RayJob":
        # KubeRay drops them when it adds its finalizer.
        obj["spec"] = {name: value for name, value in obj["spec"].items() if value is not False}
    if obj["kind"] == "Service":
        obj["spec"].get("ports", []).sort(key=lambda port: port["name"])
    if obj["kind"] == "ConfigMap" and "runtime" in obj.get("data", {}):
        runtime = yaml.safe_load(obj["data"]["runtime"])
        obj["data"]["runtime"] = {**runtime, "metadata": {"name": name_of(runtime)}}
    return obj


def _leaves(value, path=""):
    """Go writes some empty fields and drops others, so none of them counts."""
    if isinstance(value, list):
        value = {each["type"] if path.endswith("conditions") else index: each for index, each in enumerate(value)}
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(each, f"{path}.{name}".lstrip("."))
    elif value not in (None, ""):
        yield path, value
