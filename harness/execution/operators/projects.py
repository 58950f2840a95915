"""What the harness has to know of each operator."""

from dataclasses import dataclass
from types import MappingProxyType

from harness.jobs.kinds.jobset import JOBSET
from harness.jobs.kinds.raycluster import RAYCLUSTER
from harness.jobs.kinds.rayjob import RAYJOB
from harness.jobs.kinds.rayservice import RAYSERVICE
from harness.jobs.kinds.training_runtimes import CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME
from harness.jobs.kinds.trainjob import TRAINJOB
from harness.kube.resources import Resource


@dataclass(frozen=True, kw_only=True)
class Project:
    title: str
    runs: tuple[Resource, ...]
    needs: tuple[Resource, ...]
    """Its other CRDs, without which it does not start."""
    webhooks: str
    """A pattern for the name of a webhook that only its configurations have, and Kueue's."""
    serves_webhooks: bool = True
    pause: float = 0
    """The seconds that it may let pass before it acts."""
    simulated: str = ""
    """What it talks to, apart from the apiserver."""


KUBERAY = Project(
    title="KubeRay",
    runs=(RAYJOB, RAYCLUSTER),
    needs=(RAYSERVICE,),
    webhooks=r"[mv]ray(cluster|job|service)\.kb\.io",
    serves_webhooks=False,
    pause=3.5,  # It polls Ray every 3 s.
    simulated="Ray's dashboard",
)
TRAINER = Project(
    title="Trainer",
    runs=(TRAINJOB,),
    needs=(TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME, JOBSET),
    webhooks=r".+\.trainer\.kubeflow\.org",
)
JOBSET_PROJECT = Project(title="JobSet", runs=(JOBSET,), needs=(), webhooks=r"[mv]jobset\.kb\.io")
PROJECTS = MappingProxyType({"kuberay": KUBERAY, "trainer": TRAINER, "jobset": JOBSET_PROJECT})
"""By their names in `--operator`."""
