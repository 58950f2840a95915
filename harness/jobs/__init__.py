"""Builders of small, valid job manifests, and the description that each job kind has."""

from harness.jobs.batch_job import job
from harness.jobs.jobset import jobset
from harness.jobs.kind import Component, JobKind, Outcome, Phase
from harness.jobs.pods import pod_template
from harness.jobs.raycluster import raycluster
from harness.jobs.rayjob import rayjob
from harness.jobs.trainjob import training_runtime, trainjob

__all__ = [
    "Component",
    "JobKind",
    "Outcome",
    "Phase",
    "job",
    "jobset",
    "pod_template",
    "raycluster",
    "rayjob",
    "training_runtime",
    "trainjob",
]
