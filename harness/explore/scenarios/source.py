"""A scenario as Python, and in words."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from harness.explore.scenarios.moves import FAULT, HIT, MOVES, ORIENT
from harness.explore.scenarios.scenario import Scenario, Step
from harness.kube import kueue
from harness.topology.topology import SYSTEM_NAME

EVENTS = "events"
"""As a fault's verb, what a watch delivers."""
VARIANTS: Mapping[str, Mapping[str, str]] = MappingProxyType(
    {
        "Job": {"two pods": "pods=2", "a TTL": 'spec={"ttlSecondsAfterFinished": 0}'},
        "JobSet": {
            "a restart": 'spec={"failurePolicy": {"maxRestarts": 1}}',
            "a TTL": 'spec={"ttlSecondsAfterFinished": 0}',
        },
        "RayJob": {"a retry": 'spec={"backoffLimit": 1}', "no submitter": 'spec={"submissionMode": "HTTPMode"}'},
        "TrainJob": {"two nodes": "nodes=2"},
    }
)
OTHER = "other = next(each for each in fleet.workers if each is not one)"
CONSTANTS = (
    f'PRIORITY = "{kueue.PRIORITY_LABEL}"',
    f'QUEUE = "{kueue.QUEUE_LABEL}"',
    f'PRIORITY_CLASS = {{"apiVersion": "{kueue.API_VERSION}", "kind": "{kueue.WORKLOAD_PRIORITY_CLASS.kind}"}}',
)
PRIORITY_CLASSES: Mapping[str, str] = MappingProxyType(
    {
        name: f'fleet.apply(PRIORITY_CLASS | {{"metadata": {{"name": "{name}"}}, "value": {value}}})'
        for name, value in (("low", -100), ("high", 100))
    }
)
_ONCE = ("drop-response", "conflict", "expire-watch")
_INDENT, _WIDTH = "    ", 120


def line_of(step: Step, template: str, *, is_bound: bool = True) -> str:
    quoted = {name: json.dumps(getattr(step, name)) for name in ("kind", "priority", "target", "value")}
    return template.format(
        **quoted,
        job=step.job,
        name=json.dumps(step.job),
        on=step.on,
        where=f"on={step.on}" if step.on else "",
        controller=_controller(step.on, step.target),
        manifest=_manifest(step),
        with_priority=f', priority="{step.priority}"' if step.priority else "",
        traffic=_traffic(step),
        fault=_fault_at(int(step.value)) if step.move == HIT else "",
        bound=f" as {_fault_at(step.depth)}" if is_bound else "",
    )


def imports_of(steps: Sequence[Step]) -> list[str]:
    return sorted({"from {} import {}".format(*each.builder.split(":")) for each in steps if each.builder})


def source_of(
    scenario: Scenario, name: str, topology: str | None, comments: Sequence[str] = (), roots: Sequence[str] = ()
) -> str:
    """`roots` are the folders that hold the user's own modules, from that of the file."""
    body = [*_with_names(scenario.steps), "fleet.assert_progress()"]
    text = "\n".join(body)
    public = ", ".join(each for each in ("is_true", "jobs") if re.search(rf"\b{each}[.(]", text))
    imports = [f"from harness import {public}"] * bool(public)
    paths = [f"sys.path.append(str(Path(__file__).parent / {json.dumps(each)}))" for each in roots]
    constants = [each for each in CONSTANTS if re.search(rf"\b{each.split()[0]}\b", text)]
    function = [
        *marker_of(scenario, topology),
        f"def {name}(fleet):",
        *(each for line in body for each in _fitted(_INDENT + line)),
    ]
    remarks = [f"# {' '.join(each.split())}" for each in comments]
    head = [
        ["import sys", "from pathlib import Path"] * bool(paths),
        ["import pytest"] * bool(marker_of(scenario, topology)),
        imports,
        paths + imports_of(scenario.steps),
        constants,
    ]
    return "\n".join([*remarks, "\n\n".join("\n".join(part) for part in head if part), "", "", *function, ""])


def marker_of(scenario: Scenario, topology: str | None) -> list[str]:
    fields = scenario.overrides.model_dump(exclude_none=True)
    arguments = [json.dumps(topology)] * bool(topology) + [
        f"{name}={json.dumps(each)}" for name, each in fields.items()
    ]
    return [f"@pytest.mark.fleet({', '.join(arguments)})"] if arguments else []


def story_of(scenario: Scenario) -> Iterator[str]:
    """As a Markdown list."""
    for step in [each for each in scenario.steps if MOVES[each.move].words]:
        traits = [each for each in (step.variant, step.priority and f"{step.priority} priority") if each]
        described = f"the {step.kind} {step.job or 'local'}{' with ' * bool(traits)}{' and '.join(traits)}"
        part = "/".join(filter(None, [step.kind, step.subresource]))
        traffic = f"{step.target}@{step.by}: {step.verb.replace('|', ' or ')} of {part} on {step.on}"
        traffic += f", from match {step.occurrence}" * (step.occurrence > 1)
        words = MOVES[step.move].words.format(**dict(step), described=described, traffic_words=traffic)
        yield f"{'  ' * step.depth}- {words}{', until this is done:' * MOVES[step.move].is_block}"
        index = next(number for number, each in enumerate(scenario.steps) if each is step)
        if MOVES[step.move].is_block and not any(MOVES[each.move].words for each in _inside(scenario.steps, index)):
            yield f"{'  ' * (step.depth + 1)}- Wait until nothing more happens."


def _fitted(line: str) -> list[str]:
    """A call that is too long gets its arguments on lines of their own."""
    parts = re.fullmatch(r"( *)(.*?\()(.+)(\)[^()]*)", line)
    if len(line) <= _WIDTH or not parts:
        return [line]
    indent, call, arguments, end = parts.groups()
    # Between two arguments or before a merge, where the quotes that follow pair up.
    pieces = re.split(r'(?:(?<=,) (?=\w+=)| (?=\| ))(?=(?:[^"\\]*"[^"\\]*")*[^"\\]*$)', arguments)
    inner = [indent + _INDENT + pieces[0]]
    for piece in pieces[1:]:
        fits = len(inner[-1]) + len(piece) < _WIDTH
        inner[-1:] = [f"{inner[-1]} {piece}"] if fits else [inner[-1], indent + _INDENT + piece]
    return [indent + call, *inner, indent + end]


def _inside(steps: Sequence[Step], index: int) -> Iterator[Step]:
    for step in steps[index + 1 :]:
        if step.depth <= steps[index].depth:
            return
        yield step


def _with_names(steps: Sequence[Step]) -> list[str]:
    """Only those that are used get a value."""
    lines: list[str] = []
    later = ""
    for line in reversed([*_lines(steps)]):
        name, _, value = line.strip().partition(" = ")
        if value and not re.search(rf'(?<![\w"]){name}\b(?!")', later):
            if name == "other":
                continue
            line = line.replace(f"{name} = ", "")
        later = f"{line}\n{later}"
        lines.insert(0, line)
    before = later.partition("one = ")[0]
    workers = "one, other = fleet.workers[:2]" if re.search(r"\bother\b", before) else "one = fleet.workers[0]"
    return [
        *["manager = fleet.manager"] * bool(re.search(r"\bmanager\b", later)),
        *[workers] * bool(re.search(r"\b(one|other)\b", before)),
        *(line for name, line in PRIORITY_CLASSES.items() if any(each.priority == name for each in steps)),
        *lines,
    ]


def _lines(steps: Sequence[Step]) -> Iterator[str]:
    enclosing: list[Step] = []

    def indented(line: str) -> str:
        return _INDENT * sum(not MOVES[each.move].closing for each in enclosing) + line

    def closed_to(depth: int) -> Iterator[str]:
        while len(enclosing) > depth:
            if closing := MOVES[(block := enclosing.pop()).move].closing:
                yield indented(line_of(block, closing))

    for index, step in enumerate(steps):
        yield from closed_to(step.depth)
        is_awaited = step.move == FAULT and any(
            (it.move, it.value) == (HIT, step.depth) for it in _inside(steps, index)
        )
        yield indented(line_of(step, MOVES[step.move].line, is_bound=is_awaited))
        yield from [OTHER] * (step.move == ORIENT)
        enclosing += [step] * MOVES[step.move].is_block
    yield from closed_to(0)


def _manifest(step: Step) -> str:
    name = json.dumps(step.job or "local")
    if step.builder:
        built = f"{step.builder.partition(':')[2]}().example({name}).manifest"
    else:
        arguments = [name, VARIANTS.get(step.kind, {}).get(step.variant), 'requests={"cpu": 3}' * (not step.job)]
        built = f"jobs.{re.sub('[^a-z]', '', step.kind.lower())}({', '.join(filter(None, arguments))})"
    labels = f'{{QUEUE: {json.dumps(step.target)}, PRIORITY: "{step.priority}"}}'
    return f'{built} | {{"metadata": {{"name": {name}, "labels": {labels}}}}}' if step.move == "local" else built


def _controller(on: str | None, name: str) -> str:
    return f"{on}.controller({'' if name == SYSTEM_NAME else json.dumps(name)})"


def _traffic(step: Step) -> str:
    fields: dict[str, object] = {"resource": step.kind}
    if step.verb != EVENTS:
        fields = {"verb": step.verb, **fields}
    if step.verb == "update|patch":
        fields["subresource"] = step.subresource
    fields |= {"occurrence": step.occurrence} if step.occurrence > 1 else {}
    fields |= {"times": 1} if step.value in _ONCE else {}
    listed = ", ".join(f"{name}={json.dumps(each)}" for name, each in fields.items())
    return f"client={_controller(step.by, step.target)}, cluster={step.on}, {listed}"


def _fault_at(depth: int) -> str:
    return f"fault{depth + 1}" if depth else "fault"
