"""Handing scenarios to pytest processes, and reading how each came out."""

import itertools
import os
import shutil
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from harness.bundles.bundle import Bundle
from harness.errors import HarnessError
from harness.explore.runners import Runners
from harness.explore.scenarios.errand import Account, Errand
from harness.explore.scenarios.scenario import Scenario
from harness.explore.scenarios.source import marker_of, source_of
from harness.explore.scenarios.symptoms import Symptom, symptoms_of
from harness.explore.trial import Result, Trial

_TEST = "test_scenario"


@dataclass(frozen=True)
class AsTest:
    """A run of the very test that would be written, in which nothing is left out."""

    scenario: Scenario


@dataclass(frozen=True)
class Outcome:
    scenario: Scenario
    """As it was carried out."""
    symptoms: dict[str, Symptom] = field(default_factory=dict)
    bundle: Bundle | None = None
    account: Account = field(default_factory=Account)
    unjudged: str = ""
    """Why it says nothing about the system, if so."""


class Runs:
    def __init__(self, runners: Runners, topology: str | Path) -> None:
        self._runners, self._topology = runners, topology
        self._numbers = itertools.count(1)
        self._under_way: dict[Future[Result], tuple[Scenario, Path]] = {}

    def start(self, order: Errand | AsTest) -> Future[Result]:
        folder = self._runners.folder / f"scenario-{(number := next(self._numbers))}"
        folder.mkdir()
        topology = topology_from(folder, self._topology)
        if isinstance(order, AsTest):
            source = source_of(order.scenario, _TEST, topology)
        else:
            (folder / "errand.json").write_text(order.model_dump_json(exclude_defaults=True), "utf-8")
            call = f"run(fleet, {str(folder / 'errand.json')!r}, {str(folder / 'account.json')!r})"
            head = ["import pytest", f"from {Errand.__module__} import run", *marker_of(order.scenario, topology)]
            source = "\n".join([*head, f"def {_TEST}(fleet):", f"    {call}"])
        (file := folder / f"test_scenario_{number}.py").write_text(source, "utf-8")
        future = self._runners.submit(Trial(test=_TEST, source=file))
        self._under_way[future] = order.scenario, folder
        return future

    def outcome_of(self, future: Future[Result]) -> Outcome:
        """Raises `HarnessError` if the harness itself has gone wrong."""
        scenario, folder = self._under_way.pop(future)
        written = folder / "account.json"
        account = Account.model_validate_json(written.read_bytes()) if written.exists() else None
        shutil.rmtree(folder)
        try:
            result = future.result()
        except HarnessError as error:
            return Outcome(scenario, unjudged=str(error))
        if account and account.error:
            raise HarnessError(f"a scenario could not be run:\n{account.error}")
        if not result.bundle or (account and account.is_void):
            return Outcome(scenario, bundle=result.bundle, unjudged=result.skip_reason or "a step could not be undone")
        symptoms = symptoms_of(result.failure, result.bundle.manifest.clusters[1:]) if result.failure else {}
        done = scenario.with_steps(account.steps) if account else scenario
        return Outcome(done, symptoms, result.bundle, account or Account())


def topology_from(folder: Path, topology: str | Path) -> str | None:
    """As a marker in that folder names it."""
    if isinstance(topology, Path):
        return path_from(folder, topology)
    return None if topology == "default" else topology


def path_from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
