"""What a check found, and its forms as text, JSON and JUnit XML."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from harness.bundles.bundle import TIMELINE
from harness.documents import FORMAT_VERSION
from harness.errors import ConfigurationError
from harness.systems.report_names import caveat

Result = Literal["ran", "no quota", "no quota on the manager", "not allowed", "blocked"]
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Finding(NamedTuple):
    cluster: str
    object: str
    cause: str
    file: str

    @classmethod
    def of(cls, mistake: ConfigurationError) -> "Finding":
        return cls(mistake.cluster, mistake.subject, mistake.cause, mistake.file)

    def __str__(self) -> str:
        cause = self.cause.replace("\n", "\n  ")
        return f"{self.cluster}: {self.object}\n  {cause}\n  in {self.file}"


class Tried(NamedTuple):
    queue: str
    cluster: str
    job: str
    result: Result
    reason: str = ""


@dataclass
class Report:
    topology: str
    system: str = ""
    """It is empty if a finding kept the fleet from booting."""
    kubernetes: str = ""
    operators: str = ""
    active: list[str] = field(default_factory=list)
    jobs: list[Tried] = field(default_factory=list)
    not_tried: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    evidence: str = ""

    def add(self, *findings: Finding) -> None:
        self.findings = list(dict.fromkeys([*self.findings, *findings]))

    def as_text(self) -> str:
        routes: defaultdict[str, list[str]] = defaultdict(list)
        for each in self.jobs:
            skipped = "" if each.result in ("ran", "blocked") else "skipped, "
            routes[f"{each.queue} on {each.cluster}, {skipped}{each.result}"].append(each.job)
        sections = {
            "Not as written": self.departures,
            "Not tried": self.not_tried,
            "Jobs": [f"{route}: {', '.join(dict.fromkeys(jobs))}" for route, jobs in sorted(routes.items())],
            "Findings": [str(each).replace("\n", "\n  ") for each in self.findings],
        }
        parts = ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
        count, ran = len(self.findings), sum(each.result == "ran" for each in self.jobs)
        ending = [f"{count or 'No'} finding{'s' * (count != 1)} in {self.topology}."]
        if self.system:
            ending.append(
                f"{len(self.active)} queues, checks and connections are Active, and {ran} jobs ran to their end."
            )
            ending.append(f"On {self.system} and Kubernetes {self.kubernetes}. {self.operators}")
        else:
            ending.append("The fleet could not start, so nothing else was checked.")
        ending += filter(None, [caveat(self.system), self.evidence and f"Timeline: {self.evidence}/{TIMELINE}"])
        return "\n\n".join([*parts, "\n".join(ending)])

    def as_json(self) -> str:
        fields = vars(self) | {
            "jobs": [each._asdict() for each in self.jobs],
            "findings": [each._asdict() for each in self.findings],
        }
        return json.dumps({"format": "multikueue-harness check", "version": FORMAT_VERSION, **fields}, indent=2)

    def as_junit(self) -> str:
        """A job that was blocked is a skip, beside the failure that is its cause."""
        suite = ElementTree.Element("testsuite", name="mkharness check")
        properties = ElementTree.SubElement(suite, "properties")
        facts = [
            ("fleet_system", self.system),
            ("fleet_kubernetes", self.kubernetes),
            ("fleet_operators", self.operators),
        ]
        for name, value in [*facts, *(("fleet_departure", each) for each in self.departures)]:
            ElementTree.SubElement(properties, "property", name=name, value=value)

        def case(group: str, name: str, outcome: str = "", message: str = "", text: str = "") -> None:
            element = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
            if outcome:
                ElementTree.SubElement(element, outcome, message=message).text = text

        for finding in self.findings:
            case(finding.cluster, finding.object, "failure", finding.cause, str(finding))
        for name in self.active:
            case("Active", name)
        for queue, cluster, job, result, reason in self.jobs:
            case(cluster, f"{job} through {queue}", "" if result == "ran" else "skipped", f"{result}: {reason}")
        for line in self.not_tried:
            case("not tried", line, "skipped", line)
        for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
            suite.set(attribute, str(len(suite.findall(path))))
        (suites := ElementTree.Element("testsuites")).append(suite)
        return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(suites, encoding="unicode"))
