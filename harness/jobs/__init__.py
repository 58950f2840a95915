"""Builders of small, valid job manifests, and what it takes to describe a job kind of your own."""

from harness.jobs.batch_job import job
from harness.jobs.flink import flinkdeployment
from harness.jobs.jobset import jobset
from harness.jobs.kind import Component, Example, JobKind, Outcome, Phase, Reader
from harness.jobs.kubeflow import mpijob, mxjob, paddlejob, pytorchjob, tfjob, xgboostjob
from harness.jobs.pods import pod_template
from harness.jobs.raycluster import raycluster
from harness.jobs.rayjob import rayjob
from harness.jobs.replica_specs import ReplicaSpecsKind
from harness.jobs.spark import sparkapplication
from harness.jobs.state_field import StateFieldKind, States
from harness.jobs.trainjob import training_runtime, trainjob
from harness.jobs.volcano import volcanojob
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
    "flinkdeployment",
    "job",
    "jobset",
    "mpijob",
    "mxjob",
    "paddlejob",
    "pod_template",
    "pytorchjob",
    "raycluster",
    "rayjob",
    "sparkapplication",
    "tfjob",
    "training_runtime",
    "trainjob",
    "volcanojob",
    "xgboostjob",
]
