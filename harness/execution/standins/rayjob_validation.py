"""The checks that end a RayJob in `ValidationFailed`."""

import re

from harness.jobs.kinds.rayjob import submission_mode
from harness.kube.objects import Obj, dig, name_of

_NAME = re.compile(r"[a-z]([-a-z0-9]{0,45}[a-z0-9])?")


def validation_error(job: Obj) -> str | None:
    spec, mode = job["spec"], submission_mode(job)
    shuts_down, selects = spec.get("shutdownAfterJobFinishes"), spec.get("clusterSelector")
    ttl, retries = dig(spec, "ttlSecondsAfterFinished", 0), dig(spec, "backoffLimit", 0)
    deadlines = [dig(spec, name, 1) for name in ("activeDeadlineSeconds", "preRunningDeadlineSeconds")]
    customises_submitter = "submitterPodTemplate" in spec or "submitterConfig" in spec
    rules = (
        (not _NAME.fullmatch(name_of(job)), "the name must be a DNS-1035 label of at most 47 characters"),
        (spec.get("suspend") and not shuts_down, "suspend needs shutdownAfterJobFinishes"),
        (ttl > 0 and not shuts_down, "ttlSecondsAfterFinished needs shutdownAfterJobFinishes"),
        (spec.get("suspend") and selects, "suspend cannot be used with clusterSelector"),
        (not selects and "rayClusterSpec" not in spec, "one of rayClusterSpec and clusterSelector is needed"),
        (retries > 0 and selects, "backoffLimit cannot be used with clusterSelector"),
        (retries > 0 and mode == "InteractiveMode", "backoffLimit cannot be used with InteractiveMode"),
        (min(deadlines) <= 0, "a deadline must be a positive number of seconds"),
        (min(ttl, retries) < 0, "ttlSecondsAfterFinished and backoffLimit cannot be negative"),
        (mode == "SidecarMode" and customises_submitter, "SidecarMode takes no submitter template or config"),
        (dig(spec, "deletionStrategy.deletionRules") and shuts_down, "deletionRules excludes shutdownAfterJobFinishes"),
    )
    return next((message for broken, message in rules if broken), None)
