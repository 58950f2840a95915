"""The kinds of Kubeflow's training operator and MPI operator, and their builders."""

from harness.jobs.kind import Component, Reader
from harness.jobs.replica_specs import ReplicaSpecsKind
from harness.kube.objects import Obj, dig
from harness.kube.resources import Resource

_V1 = "kubeflow.org/v1"


class _TrainingOperatorKind(ReplicaSpecsKind):
    operator = "kubeflow.org/training-operator"

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        """Its CRDs are older than pod-level resources, so the apiserver drops those."""
        components = super().components(job, cluster)
        for each in components:
            dig(each.template, "spec", {}).pop("resources", None)
        return components


class PyTorchJob(_TrainingOperatorKind):
    resource = Resource(_V1, "PyTorchJob", "pytorchjobs")
    kueue_framework = "kubeflow.org/pytorchjob"
    specs_field = "pytorchReplicaSpecs"
    replica_types = ("Master", "Worker")
    container = "pytorch"


class TFJob(_TrainingOperatorKind):
    resource = Resource(_V1, "TFJob", "tfjobs")
    kueue_framework = "kubeflow.org/tfjob"
    specs_field = "tfReplicaSpecs"
    replica_types = ("Chief", "Master", "PS", "Worker", "Evaluator")
    leaders = ("Chief", "PS")
    container = "tensorflow"


class XGBoostJob(_TrainingOperatorKind):
    resource = Resource(_V1, "XGBoostJob", "xgboostjobs")
    kueue_framework = "kubeflow.org/xgboostjob"
    specs_field = "xgbReplicaSpecs"
    replica_types = ("Master", "Worker")
    container = "xgboost"


class PaddleJob(_TrainingOperatorKind):
    resource = Resource(_V1, "PaddleJob", "paddlejobs")
    kueue_framework = "kubeflow.org/paddlejob"
    specs_field = "paddleReplicaSpecs"
    replica_types = ("Master", "Worker")
    container = "paddle"


class JAXJob(_TrainingOperatorKind):
    resource = Resource(_V1, "JAXJob", "jaxjobs")
    kueue_framework = "kubeflow.org/jaxjob"
    specs_field = "jaxReplicaSpecs"
    replica_types = ("Worker",)
    leaders = ()
    container = "jax"


class MXJob(_TrainingOperatorKind):
    """As in training-operator v1.8, the last to have it, which came before `managedBy`."""

    resource = Resource(_V1, "MXJob", "mxjobs")
    annotated_policy = ("managedBy",)
    specs_field = "mxReplicaSpecs"
    replica_types = ("Scheduler", "Server", "Worker", "TunerTracker", "TunerServer", "Tuner")
    leaders = ("Scheduler", "Server")
    container = "mxnet"


class MPIJob(ReplicaSpecsKind):
    resource = Resource("kubeflow.org/v2beta1", "MPIJob", "mpijobs")
    operator = "kubeflow.org/mpi-operator"
    kueue_framework = "kubeflow.org/mpijob"
    specs_field = "mpiReplicaSpecs"
    replica_types = ("Launcher", "Worker")
    leaders = ("Launcher",)
    container = "mpi"


pytorchjob = PyTorchJob().build
"""Return a PyTorchJob. Its components are one `master`, and `workers` pods of `worker` that ask for `requests`."""
tfjob = TFJob().build
"""Return a TFJob. Its components are one `chief`, one `ps`, and `workers` pods of `worker` that ask for `requests`.

`spec` can add the components `master` and `evaluator`.
"""
xgboostjob = XGBoostJob().build
"""Return an XGBoostJob. Its components are one `master`, and `workers` pods of `worker` that ask for `requests`."""
paddlejob = PaddleJob().build
"""Return a PaddleJob. Its components are one `master`, and `workers` pods of `worker` that ask for `requests`."""
jaxjob = JAXJob().build
"""Return a JAXJob. Its one component is `worker`, with `workers` pods that ask for `requests`."""
mxjob = MXJob().build
"""Return an MXJob with one `scheduler`, one `server`, and `workers` pods of `worker` that ask for `requests`.

`spec` can add the three tuner types as components. Kueue cannot dispatch this kind.
"""
mpijob = MPIJob().build
"""Return an MPIJob. Its components are one `launcher`, and `workers` pods of `worker` that ask for `requests`."""
