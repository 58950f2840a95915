"""Seeded, valid manifests of the kinds that Kueue dispatches, which vary in everything that is counted."""

import random

from harness import jobs

HUGE_PAGES, OTHER_DEVICE = "hugepages-2Mi", "example.com/device"
RESOURCES = ("cpu", "memory", "ephemeral-storage", "nvidia.com/gpu", OTHER_DEVICE, HUGE_PAGES)
NAMESPACE_WITH_DEFAULTS = "with-defaults"
# Each pair is a request, and a limit that is no smaller.
_SPELLINGS = {
    "cpu": [
        (1, 2),
        ("250m", "1"),
        ("0.1", ".5"),
        ("1.5", "1500m"),
        ("1e-1", "2E0"),
        ("+2", "3."),
        ("100500u", "1"),
        ("0", 1),
    ],
    "memory": [
        ("1Gi", "2Gi"),
        ("1.5Gi", "2G"),
        ("129e6", "129M"),
        (123456789, "1e9"),
        ("0.1Gi", "0.001Ti"),
        ("1500m", "1k"),
    ],
    "ephemeral-storage": [("10Gi", "1T"), ("500M", "500Mi"), ("1Ki", "1Ki")],
}
_REPLICA_SPECS = {
    "PyTorchJob": (jobs.pytorchjob, "pytorchReplicaSpecs", ["Master"]),
    "TFJob": (jobs.tfjob, "tfReplicaSpecs", ["Evaluator", "PS", "Master", "Chief"]),
    "XGBoostJob": (jobs.xgboostjob, "xgbReplicaSpecs", ["Master"]),
    "PaddleJob": (jobs.paddlejob, "paddleReplicaSpecs", ["Master"]),
    "MPIJob": (jobs.mpijob, "mpiReplicaSpecs", ["Launcher"]),
}
# The kinds with the most rules come up the most.
_ROTATION = ("RayJob", "TrainJob", "JobSet", "Job", "RayCluster", *_REPLICA_SPECS, "RayJob", "TrainJob", "TrainJob")

SURROUNDINGS = [
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE_WITH_DEFAULTS}},
    {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "defaults", "namespace": NAMESPACE_WITH_DEFAULTS},
        "spec": {
            "limits": [
                {
                    "type": "Container",
                    "default": {"cpu": "50", "memory": "64Gi"},
                    "defaultRequest": {"cpu": "30m", "memory": "900"},
                }
            ]
        },
    },
    {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": "sandbox"},
        "handler": "sandbox",
        "overhead": {"podFixed": {"cpu": "125m", "memory": "120Mi"}},
    },
]


def generate(count, seed):
    """For each of `count` jobs, the objects that it needs and then the job."""
    return [
        _Draw(seed * 10**6 + number).objects(_ROTATION[number % len(_ROTATION)], f"job-{number}")
        for number in range(count)
    ]


class _Draw(random.Random):
    def objects(self, kind, name):
        if kind in _REPLICA_SPECS:
            made = [self.replica_specs(name, *_REPLICA_SPECS[kind])]
        else:
            made = getattr(self, kind.lower())(name)
        namespace = NAMESPACE_WITH_DEFAULTS if self.chance(0.15) else "default"
        for each in made:
            if each["kind"] != "ClusterTrainingRuntime":
                each["metadata"]["namespace"] = namespace
        return made

    def chance(self, probability):
        return self.random() < probability

    def some(self, **choices):
        """A value for each field, where None leaves it out."""
        drawn = {field: self.choice(values) for field, values in choices.items()}
        return {field: value for field, value in drawn.items() if value is not None}

    def requirements(self):
        sides = {"requests": {}, "limits": {}}
        for name, pairs in _SPELLINGS.items():
            pair = dict(zip(sides, self.choice(pairs), strict=True))
            for side in self.choice([(), ("requests",), ("limits",), ("requests", "limits")]):
                sides[side][name] = pair[side]
        fixed = self.some(**{"nvidia.com/gpu": [None, None, 1, "8"], OTHER_DEVICE: [None, None, None, "2", "1k"]})
        if "memory" in sides["limits"] and self.chance(0.2):
            fixed[HUGE_PAGES] = "64Mi"
        for side in self.choice([("limits",), ("requests", "limits")]):
            sides[side] |= fixed
        return {side: each for side, each in sides.items() if each}

    def template(self, main="main"):
        def container(name, **fields):
            return {"name": name, "image": "example.invalid/never-pulled", "resources": self.requirements(), **fields}

        spec = {"restartPolicy": "Never", "containers": [container(main)]}
        spec["containers"] += [container(f"helper-{number}") for number in range(self.choice([0, 0, 1, 2]))]
        if starters := self.choice([0, 0, 1, 2, 4]):
            policies = [self.some(restartPolicy=[None, "Always"]) for _ in range(starters)]
            spec["initContainers"] = [container(f"init-{number}", **each) for number, each in enumerate(policies)]
        if self.chance(0.15):
            whole_pod = self.choice([{"cpu": "64"}, {"memory": "100Gi"}, {"cpu": "70.0005", "memory": "0.1Ti"}])
            spec["resources"] = {self.choice(["requests", "limits"]): whole_pod}
        spec |= self.some(
            runtimeClassName=[None] * 5 + ["sandbox"], overhead=[None] * 7 + [{"cpu": "33m", "memory": "1M"}]
        )
        return {"spec": spec}

    def job_spec(self, main="main"):
        counts = self.some(parallelism=[None, 1, 3, 7], completions=[None, 2, 5])
        return {**counts, "template": self.template(main)}

    def job(self, name):
        return [{**jobs.job(name), "spec": self.job_spec() | self.some(parallelism=[None] * 6 + [0])}]

    def jobset(self, name):
        entries = [
            {"name": f"part-{number}", **self.some(replicas=[None, 0, 2, 3]), "template": {"spec": self.job_spec()}}
            for number in range(self.choice([1, 2, 4]))
        ]
        return [jobs.jobset(name, spec={"replicatedJobs": entries})]

    def replica_specs(self, name, build, field, others):
        types = ["Worker", *(each for each in others if self.chance(0.7))]
        specs = {each: {**self.some(replicas=[None, 0, 1, 5]), "template": self.template()} for each in types}
        return {**build(name), "spec": {field: specs}}

    def ray_spec(self):
        def group(**fields):
            return {"rayStartParams": {}, "template": self.template(), **fields}

        sizes = [
            self.some(replicas=[None, 0, 1, 3], numOfHosts=[None, None, 0, 4]) for _ in range(self.choice([0, 1, 3]))
        ]
        groups = [group(groupName=f"Group-{number}", **each) for number, each in enumerate(sizes)]
        return {"headGroupSpec": group(), "workerGroupSpecs": groups}

    def raycluster(self, name):
        return [{**jobs.raycluster(name), "spec": self.ray_spec()}]

    def rayjob(self, name):
        job = jobs.rayjob(name)
        job["spec"]["rayClusterSpec"] = cluster = self.ray_spec()
        job["spec"] |= self.some(submissionMode=[None, "K8sJobMode", "HTTPMode", "SidecarMode", "InteractiveMode"])
        job["spec"] |= self.some(submitterPodTemplate=[None, self.template()])
        if self.chance(0.3):
            job["metadata"]["annotations"] = {"kueue.x-k8s.io/elastic-job": "true"}
            cluster["enableInTreeAutoscaling"] = True
            cluster |= self.some(autoscalerOptions=[None, {"resources": self.requirements()}])
        if self.chance(0.25):
            cluster["gcsFaultToleranceOptions"] = {"redisAddress": "redis:6379"}
            # Kueue raises the head's requests for this, and would then refuse a limit that is below them.
            small = self.choice(
                [{}, {"requests": {"cpu": "100m", "memory": "1Gi"}}, {"limits": {"cpu": 2, "memory": "1Gi"}}]
            )
            cluster["headGroupSpec"]["template"]["spec"]["containers"][0]["resources"] = small
        return [job]

    def trainjob(self, name):
        def entry(job_name, step=None, main="node"):
            labels = {"metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": step}}} if step else {}
            return {"name": job_name, "template": {**labels, "spec": self.job_spec(main)}}

        mpi = {"mpi": self.some(runLauncherAsNode=[None, True, True], numProcPerNode=[1])}
        policy = self.choice([None, {}, {"torch": {}}, {"jax": {}}, mpi, mpi])
        entries = [entry(each, each, each) for each in ("dataset-initializer", "model-initializer") if self.chance(0.3)]
        entries += [entry("launcher", "trainer"), entry("node")] if policy is mpi else [entry("node", "trainer")]
        entries += [entry("monitor", main="main") | self.some(replicas=[None, 2])] if self.chance(0.2) else []
        runtime = jobs.training_runtime(name, namespaced=self.chance(0.5))
        runtime["spec"] = {"template": {"spec": {"replicatedJobs": entries}}}
        if policy is not None:
            runtime["spec"]["mlPolicy"] = policy | self.some(numNodes=[None, 2, 3])
        trainer = self.some(
            numNodes=[None, 1, 4], resourcesPerNode=[None, {}, self.requirements(), self.requirements()]
        )
        pod_patch = {"nodeSelector": {"pool": "a"}, "containers": [{"name": "node", "volumeMounts": []}]}
        patched = {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": {"spec": pod_patch}}}}]}
        patch = {"manager": "example.com/user", "trainingRuntimeSpec": {"template": {"spec": patched}}}
        own = self.some(trainer=[trainer, trainer, trainer, None], runtimePatches=[None, [patch]])
        return [runtime, jobs.trainjob(name, runtime=runtime, spec=own)]
