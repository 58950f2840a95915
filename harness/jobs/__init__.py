"""Builders of small, valid job manifests, and what it takes to describe a job kind of your own.

A builder returns a plain dict for `fleet.submit`. It takes the job's name, counts of pods, and these two:

- `requests` is what each working pod asks for, such as `{"cpu": "500m", "memory": "1Gi", "gpu": 1}`. `gpu` is short for
  `nvidia.com/gpu`. Without it, a pod asks for one cpu, unless the builder says otherwise.
- `spec` is merged over the job's `spec`. Dicts merge, and anything else replaces what was there.

A job's components are Kueue's pod sets. A builder's "workers" are pods, and not clusters. A test is skipped, with the
reason, if the system under test lacks its job's kind: see [the table of kinds](kinds.md).
"""

from harness.jobs.kind import Component, Example, JobKind, Outcome, Phase, Reader
from harness.jobs.kinds.apps import deployment, statefulset
from harness.jobs.kinds.appwrapper import appwrapper
from harness.jobs.kinds.batch_job import job
from harness.jobs.kinds.external import externaljob
from harness.jobs.kinds.flink import flinkdeployment
from harness.jobs.kinds.jobset import jobset
from harness.jobs.kinds.kubeflow import jaxjob, mpijob, mxjob, paddlejob, pytorchjob, tfjob, xgboostjob
from harness.jobs.kinds.leaderworkerset import leaderworkerset
from harness.jobs.kinds.pod import pod, pod_group
from harness.jobs.kinds.raycluster import raycluster
from harness.jobs.kinds.rayjob import rayjob
from harness.jobs.kinds.rayservice import rayservice
from harness.jobs.kinds.spark import sparkapplication
from harness.jobs.kinds.trainjob import training_runtime, trainjob
from harness.jobs.kinds.volcano import volcanojob
from harness.jobs.pods import pod_template
from harness.jobs.replica_specs import ReplicaSpecsKind
from harness.jobs.state_field import StateFieldKind, States
from harness.kube.resources import Resource

__all__ = [
    "Component",
    "Example",
    "JobKind",
    "Outcome",
    "Phase",
    "Reader",
    "ReplicaSpecsKind",
    "Resource",
    "StateFieldKind",
    "States",
    "appwrapper",
    "deployment",
    "externaljob",
    "flinkdeployment",
    "jaxjob",
    "job",
    "jobset",
    "leaderworkerset",
    "mpijob",
    "mxjob",
    "paddlejob",
    "pod",
    "pod_group",
    "pod_template",
    "pytorchjob",
    "raycluster",
    "rayjob",
    "rayservice",
    "sparkapplication",
    "statefulset",
    "tfjob",
    "training_runtime",
    "trainjob",
    "volcanojob",
    "xgboostjob",
]
