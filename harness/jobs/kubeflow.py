"""The kinds of Kubeflow's training operator and MPI operator, and their builders."""

from harness.jobs.replica_specs import ReplicaSpecsKind
from harness.kube.resources import Resource

_V1 = "kubeflow.org/v1"
_TRAINING_OPERATOR = "kubeflow.org/training-operator"


class PyTorchJob(ReplicaSpecsKind):
    resource = Resource(_V1, "PyTorchJob", "pytorchjobs")
    operator = _TRAINING_OPERATOR
    kueue_framework = "kubeflow.org/pytorchjob"
    specs_field = "pytorchReplicaSpecs"
    replica_types = ("Master", "Worker")
    container = "pytorch"


class TFJob(ReplicaSpecsKind):
    resource = Resource(_V1, "TFJob", "tfjobs")
    operator = _TRAINING_OPERATOR
    kueue_framework = "kubeflow.org/tfjob"
    specs_field = "tfReplicaSpecs"
    replica_types = ("Chief", "Master", "PS", "Worker", "Evaluator")
    leaders = ("Chief", "PS")
    container = "tensorflow"


class XGBoostJob(ReplicaSpecsKind):
    resource = Resource(_V1, "XGBoostJob", "xgboostjobs")
    operator = _TRAINING_OPERATOR
    kueue_framework = "kubeflow.org/xgboostjob"
    specs_field = "xgbReplicaSpecs"
    replica_types = ("Master", "Worker")
    container = "xgboost"


class PaddleJob(ReplicaSpecsKind):
    resource = Resource(_V1, "PaddleJob", "paddlejobs")
    operator = _TRAINING_OPERATOR
    kueue_framework = "kubeflow.org/paddlejob"
    specs_field = "paddleReplicaSpecs"
    replica_types = ("Master", "Worker")
    container = "paddle"


class MXJob(ReplicaSpecsKind):
    """As in training-operator v1.8, the last to have it, which came before `managedBy`."""

    resource = Resource(_V1, "MXJob", "mxjobs")
    operator = _TRAINING_OPERATOR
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
tfjob = TFJob().build
xgboostjob = XGBoostJob().build
paddlejob = PaddleJob().build
mxjob = MXJob().build
mpijob = MPIJob().build
