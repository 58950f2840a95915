"""Each option is declared once, and means the same wherever it is written."""

from dataclasses import replace
from pathlib import Path

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.bundles.stored_options import harmless, to_type
from harness.plugin.options import settings_of
from harness.settings import OPTIONS, Settings

HERE = Path(__file__).parent
RELEASED = """
    fleet-artifacts fleet-backend fleet-chaos fleet-durations fleet-image fleet-isolation fleet-keep fleet-kind
    fleet-kubernetes fleet-leaks fleet-leaks-allow fleet-manifests fleet-results fleet-seed fleet-shard fleet-shuffle
    fleet-store-durations fleet-suites fleet-test-timeout fleet-timeout fleet-topology kueue-binary kueue-config
    kueue-feature-gates kueue-image
"""
EXAMPLES = {
    "SECONDS": "7.5",
    "N": "7",
    "VERSION": "v1.2.3",
    "VERSION|PATH,MANIFESTS": "v1.2.2",
    "NAME=VERSION|PATH": "kuberay=v1.6.2",
    "I/N": "1/2",
    "PATH": "inner.py",
    "A=true,B=false": "A=true,B=false",
    "": "true",
}


def example(option):
    return EXAMPLES.get(option.metavar) or ("inner.py" if option.metavar.isupper() else option.metavar.split("|")[-1])


def parsed(*arguments):
    return settings_of(pytest.Config.fromdictargs({}, [f"--rootdir={HERE}", "-c/dev/null", "--noconftest", *arguments]))


def test_every_released_option_is_still_there():
    assert {f"--{each}" for each in RELEASED.split()} <= {each.flag for each in OPTIONS}


def test_a_flag_and_its_ini_key_mean_the_same(monkeypatch):
    monkeypatch.chdir(HERE)

    typed = parsed(*(f"{each.flag}={example(each)}" if each.metavar else each.flag for each in OPTIONS))

    assert typed == parsed(*(f"-o{each.key}={example(each)}" for each in OPTIONS))
    assert [each.name for each in OPTIONS if getattr(typed, each.name) == each.default] == []


def test_what_is_recorded_is_read_back_the_same_and_names_no_file_unless_it_is_typed(monkeypatch):
    monkeypatch.chdir(HERE)
    chosen = Settings.of({each.name: each.parse(example(each), "", HERE) for each in OPTIONS if each.replay}, HERE)

    recorded = chosen.recorded(HERE)

    assert replace(parsed(*recorded), seed=chosen.seed) == chosen
    assert sorted(harmless(recorded) + to_type(recorded)) == sorted(recorded)
    assert [each for each in harmless(recorded) if "inner.py" in each] == ["--fleet-leaks-allow=inner.py"]


@given(st.sampled_from([each for each in OPTIONS if each.metavar]), st.text("019./,=~-Atrue \0²", max_size=8))
@hypothesis.example(OPTIONS[0], "~0")
def test_any_text_is_read_or_refused_by_its_options_name(option, text):
    try:
        option.parse(text, option.flag, HERE)
    except InputError as error:
        refusal = str(error)
    else:
        refusal = f"{option.flag}: "
    assert refusal.startswith(f"{option.flag}: ")
