"""A job kind as a user's package would define it, and one that miscounts."""

from harness import dig, jobs


class RenderJob(jobs.StateFieldKind):
    resource = jobs.Resource("acme.example/v1", "RenderJob", "renderjobs")
    operator = "acme.example/render-operator"
    states = jobs.States(suspended="Paused", starting="Starting", running="Running", succeeded="Done", failed="Error")

    def components(self, job, cluster):
        spec = job["spec"]
        return [
            jobs.Component("director", 1, spec["director"]["template"]),
            jobs.Component("renderers", dig(spec, "renderers.replicas", 1), spec["renderers"]["template"]),
        ]

    def example(self, name):
        spec = {
            "director": {"template": jobs.pod_template("main", {"cpu": "500m"})},
            "renderers": {"replicas": 3, "template": jobs.pod_template("main", {"cpu": 2, "gpu": 1})},
        }
        manifest = {"apiVersion": "acme.example/v1", "kind": self.name, "metadata": {"name": name}, "spec": spec}
        return jobs.Example(manifest, pods={"director": 1, "renderers": 3}, total={"cpu": "6500m", "gpu": 3})


class ForgetfulJob(RenderJob):
    """It leaves the director out."""

    resource = jobs.Resource("acme.example/v1", "ForgetfulJob", "forgetfuljobs")

    def components(self, job, cluster):
        return super().components(job, cluster)[1:]


class Namesake(RenderJob):
    resource = jobs.Resource("acme.example/v1", "RayJob", "rayjobs")


class Unfinished(jobs.StateFieldKind):
    resource = jobs.Resource("acme.example/v1", "Unfinished", "unfinisheds")
