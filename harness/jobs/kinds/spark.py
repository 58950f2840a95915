"""sparkoperator.k8s.io SparkApplication."""

from fractions import Fraction

from harness.jobs.kind import Component, Example, Reader
from harness.jobs.kinds.jvm import MEBIBYTE, main_pod, parse_count, parse_size
from harness.jobs.pods import EXAMPLE_WORKER, IMAGE, Requests, manifest, resource_amounts
from harness.jobs.state_field import StateFieldKind, States
from harness.jobs.usage import parse_number
from harness.kube.objects import Obj, dig
from harness.kube.quantities import parse_quantity
from harness.kube.resources import Resource

SPARK_APPLICATION = Resource("sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications")
_LEAST_OVERHEAD = Fraction(384 * MEBIBYTE)


def sparkapplication(
    name: str, *, executors: int = 1, requests: Requests | None = None, spec: Obj | None = None
) -> Obj:
    """Return a SparkApplication in Scala. Its components are `driver` and `executor`. Kueue cannot dispatch it.

    A pod has Spark's defaults, which come to one cpu and 1408Mi. `requests` changes that for each executor, and Spark
    adds its overhead to the memory. Anything but cpu, memory and one kind of GPU raises `ValueError`. `spec` is merged
    over the job's spec.
    """
    executor: Obj = {"instances": executors}
    for resource, amount in resource_amounts(requests or {}).items():
        if resource == "cpu":
            executor["coreRequest"] = amount
        elif resource == "memory":
            executor["memory"] = f"{-(-parse_quantity(amount) // MEBIBYTE)}m"
        elif "/" in resource and "gpu" not in executor:
            executor["gpu"] = {"name": resource, "quantity": int(amount)}
        else:
            raise ValueError(f"an executor cannot ask for {resource}; use cpu, memory and one kind of GPU")
    own = {"type": "Scala", "mode": "cluster", "sparkVersion": "4.0.0", "image": IMAGE}
    own["mainApplicationFile"] = "local:///application.jar"
    return manifest(SPARK_APPLICATION, name, {**own, "driver": {}, "executor": executor}, spec)


class SparkApplication(StateFieldKind):
    resource = SPARK_APPLICATION
    operator = "sparkoperator.k8s.io/spark-operator"
    annotated_policy = ("managedBy",)
    ttl_field = "timeToLiveSeconds"
    states = States("SUSPENDED", "SUBMITTED", "RUNNING", "COMPLETED", "FAILED", ("SUBMISSION_FAILED",))
    state_path = "status.applicationState.state"
    message_path = "status.applicationState.errorMessage"

    def example(self, name: str) -> Example:
        built = sparkapplication(name, executors=2, requests=EXAMPLE_WORKER)
        return Example(built, {"driver": 1, "executor": 2}, {"cpu": "3500m", "memory": "8320Mi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        spec = job["spec"]
        return [
            Component("driver", 1, _pod(spec, "driver")),
            Component("executor", _executors(spec), _pod(spec, "executor")),
        ]


def _setting(spec: Obj, path: str, default: object = None, *, key: str = "") -> tuple[object, str]:
    """A field, else its twin in `sparkConf`, with where it was found."""
    key = key or f"spark.{path}"
    if (value := dig(spec, path)) is not None:
        return value, f"spec.{path}"
    return dig(spec, "sparkConf", {}).get(key, default), f"spec.sparkConf[{key}]"


def _executors(spec: Obj) -> int:
    paths = ["executor.instances"]
    if str(_setting(spec, "dynamicAllocation.enabled")[0]).lower() == "true":
        paths += ["dynamicAllocation.initialExecutors", "dynamicAllocation.minExecutors"]
    return max(parse_count(*_setting(spec, path, 1)) for path in paths)


def _pod(spec: Obj, role: str) -> Obj:
    own = dig(spec, role, {})
    request = _setting(spec, f"{role}.coreRequest", key=f"spark.kubernetes.{role}.request.cores")
    cpu = parse_number(*(_setting(spec, f"{role}.cores", 1) if request[0] is None else request))
    amounts = {"cpu": cpu, "memory": _memory(spec, role)}
    if dig(own, "gpu.name") and (gpus := parse_count(dig(own, "gpu.quantity", 0), f"spec.{role}.gpu.quantity")):
        amounts[own["gpu"]["name"]] = Fraction(gpus)
    template = dig(own, "template.spec", {})
    # Spark takes a template's first container for its own, unless one has the usual name.
    names, usual = [each["name"] for each in dig(template, "containers", [])], f"spark-kubernetes-{role}"
    main = names[0] if names and usual not in names else usual
    shared = {"nodeSelector": spec.get("nodeSelector")}
    return main_pod(main, amounts, [template, shared, {**own, "containers": own.get("sidecars")}])


def _memory(spec: Obj, role: str) -> Fraction:
    heap = parse_size(*_setting(spec, f"{role}.memory", "1g"), bare_unit=MEBIBYTE)
    overhead = _setting(spec, f"{role}.memoryOverhead")
    if overhead[0] is not None:
        return heap + parse_size(*overhead, bare_unit=MEBIBYTE)
    usual = "0.1" if str(spec["type"]).lower() in ("java", "scala") else "0.4"
    factor = parse_number(*_setting(spec, "memoryOverheadFactor", usual, key="spark.kubernetes.memoryOverheadFactor"))
    return heap + max(heap * factor, _LEAST_OVERHEAD)
