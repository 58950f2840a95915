import json
import sys
from dataclasses import dataclass

import pytest
import yaml

from harness.cli import main


@dataclass
class Answer:
    code: int
    out: str
    err: str

    @property
    def jobs(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def components(self):
        [job] = self.jobs
        return {each["name"]: (each["count"], each["total"]) for each in job["components"]}


@pytest.fixture
def components(tmp_path, monkeypatch, capsys):
    """Runs `mkharness components` on files 0.yaml, 1.yaml and so on, each given as objects, text or bytes."""
    monkeypatch.chdir(tmp_path)

    def run(*contents, options=("--json",)):
        for number, content in enumerate(contents):
            if isinstance(content, dict | list):
                content = yaml.dump_all([content] if isinstance(content, dict) else content, Dumper=yaml.CSafeDumper)
            (tmp_path / f"{number}.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        files = [f"{number}.yaml" for number in range(len(contents))]
        monkeypatch.setattr(sys, "argv", ["mkharness", "components", *options, *files])
        with pytest.raises(SystemExit) as ended:
            main()
        return Answer(ended.value.code, *capsys.readouterr())

    return run
