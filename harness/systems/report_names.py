"""What reports call each system, and what can be told from that. It is cheap to import."""

import re

REFERENCE = "reference controllers (not Kueue)"
_KUEUE = re.compile(r"(^|, )Kueue\b")


def caveat(label: str) -> str:
    """What the reader of a result on this system must be told."""
    text = "Results on the reference controllers are no evidence about Kueue; pass --kueue VERSION for that."
    return text if REFERENCE in label else ""


def options_to_reproduce(recorded: str, running: str) -> str:
    """What has to be given before the running system can say anything of a failure on the recorded one."""
    return (
        "--kueue, or --kueue-binary and --fleet-manifests"
        if _KUEUE.search(recorded) and not _KUEUE.search(running)
        else ""
    )
