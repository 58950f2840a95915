"""What a pytest process is asked to do in one run, and what it reports."""

import traceback
from pathlib import Path

from pydantic import BaseModel

from harness.errors import FleetError, InfrastructureError, UnavailableError
from harness.explore.scenarios.coverage import Coverage, Rut
from harness.explore.scenarios.player import Player
from harness.explore.scenarios.scenario import Scenario, Step
from harness.explore.scenarios.walker import Walker
from harness.fleet.fleet import Fleet
from harness.history.progress.standing import runs
from harness.kube.errors import ApiError


class Errand(BaseModel):
    scenario: Scenario
    further: int = 0
    """How many turns to walk on from the scenario's end."""
    seed: int = 0
    known: Coverage = Coverage()
    ruts: list[Rut] = []


class Account(BaseModel):
    steps: list[Step] = []
    news: Coverage = Coverage()
    paths: dict[str, list[Step]] = {}
    has_run_a_job: bool = False
    is_void: bool = False
    """Something that it did could not be undone, so nothing was promised."""
    error: str = ""
    """The harness's own."""


def run(fleet: Fleet, errand_file: str, account_file: str) -> None:
    __tracebackhide__ = True
    errand, account = Errand.model_validate_json(Path(errand_file).read_bytes()), Account()
    player = Player(fleet)
    try:
        for step in errand.scenario.steps:
            player.play(step)
        if errand.further:
            walker = Walker(player, errand.known, errand.ruts, errand.seed)
            account.news, account.paths = walker.news, walker.paths
            walker.walk(errand.further)
        player.close_to(0)
        fleet.assert_progress()
    except ApiError:
        account.is_void = True
        raise
    except (AssertionError, FleetError, InfrastructureError, UnavailableError):
        raise
    except Exception:
        account.error = traceback.format_exc()
        raise
    finally:
        account.steps = player.done
        changes = fleet._progress.standing().timeline.lineage.changes
        account.has_run_a_job = any(life.kind and life.original and runs(life.kind, it.object) for it, life in changes)
        Path(account_file).write_text(account.model_dump_json(exclude_defaults=True), "utf-8")
