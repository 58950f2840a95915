"""docs/options.md, from the declarations in harness/settings.py."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.control.executing import CONTROL_VARIABLE
from harness.downloads.binaries import ASSETS_VARIABLE
from harness.downloads.conda import CHANNEL_VARIABLE
from harness.downloads.mirrors import MIRROR_VARIABLE, REGISTRY_VARIABLE
from harness.paths import CACHE_VARIABLE
from harness.settings import OPTIONS, Option
from tests.reference_pages.markdown import table

_LEAD = """\
Each option is a flag of pytest, and also a key of its ini file. The same key is a keyword of
[`open_fleet`](api.md#open_fleet). So these three are alike:

```text
pytest --fleet-timeout 60        on the command line
fleet_timeout = 60               under [pytest] in pytest.ini
open_fleet(fleet_timeout=60)     in a script
```

- A flag wins over the ini file. A repeatable flag replaces the file's list, and does not add to it.
- In the ini file, give a repeatable option one value to a line, and a switch `true` or `false`. To `open_fleet`, give
  a repeatable option a list.
- A relative path in a flag or a keyword starts at the current folder. One in the ini file starts at pytest's rootdir.
- `open_fleet` and `mkharness up` read no ini file."""

_HEADER = ("Flag", "Ini key and keyword", "Default", "Meaning")
_DEFAULT = re.compile(r" \(default: (.*)\)$")
VARIABLES = {
    CACHE_VARIABLE: "Where binaries and prepared etcd states are kept. The default is `~/.cache/multikueue-harness`",
    CHANNEL_VARIABLE: "A mirror of conda-forge to download from. The pinned hashes still apply",
    REGISTRY_VARIABLE: "A [mirror](downloads.md#mirrors) that replaces the registry of each image and chart fetched",
    MIRROR_VARIABLE: "A [base URL](downloads.md#mirrors) that replaces the scheme and host of each plain download",
    ASSETS_VARIABLE: (
        "A folder with `etcd` and `kube-apiserver`, such as envtest's, to use in place of a download. Unless it also "
        "has `kube-controller-manager`, the tests that need one skip. `--fleet-kubernetes` wins over it"
    ),
    CONTROL_VARIABLE: "Set by [`mkharness exec`](exec.md) for its command: the path of the control socket",
    "TMPDIR": "Where running clusters keep their data and keys",
    "DOCKER_HOST": "The Docker engine for `--fleet-backend=container` and `--kueue-image`",
}


def options_page() -> Iterator[str]:
    yield from ("# Options", _LEAD)
    yield "## For pytest and scripts"
    yield table(_HEADER, [_row(each) for each in OPTIONS if not each.needs_pytest])
    yield from ("## For pytest only", "`open_fleet` and `mkharness up` refuse these.")
    yield table(("Flag", "Ini key", *_HEADER[2:]), [_row(each) for each in OPTIONS if each.needs_pytest])
    yield "## Environment variables"
    yield table(("Variable", "Meaning"), [(f"`{name}`", meaning) for name, meaning in VARIABLES.items()])


def _row(option: Option) -> tuple[str, ...]:
    """The default is the one that `pytest --help` shows."""
    text = option.argument["help"]
    default = found[1] if (found := _DEFAULT.search(text)) else "none" if option.metavar else "off"
    if option.default and isinstance(option.default, str | Path):
        default = f"`{default}`"
    meaning = re.sub(r"--[a-z-]+|[a-z]+[:.][\w.]+", r"`\g<0>`", _DEFAULT.sub("", text))
    usage = f"{option.flag} {option.metavar}".strip()
    return f"`{usage}`", f"`{option.key}`", default, meaning[0].upper() + meaning[1:]
