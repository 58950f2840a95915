"""Run by tests/planes/test_warm.py, again and again."""

import json
import os
import time
from pathlib import Path

import pytest

from tests.objects import config_map, run_of


@pytest.mark.fleet(topology="bare", workers=1)
def test_leaves_a_mess(fleet):
    for cluster in fleet.clusters:
        assert cluster.find("ConfigMap", "mess") is None
        cluster.create(config_map("mess"))
    said = {str(each.folder): each.programs["kube-apiserver"].pid for each in run_of(fleet).planes.values()}
    Path("said.partial").write_text(json.dumps(said))
    Path("said.partial").rename(os.environ["SAY"])
    while Path(os.environ["SAY"] + ".hold").exists():
        time.sleep(0.05)
