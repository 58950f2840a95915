"""Six reconcilers, each with one race that an ordinary run almost never meets, and each with its mended twin.

They keep all their objects in ConfigMaps and Secrets, so that they need no CRD.
"""

from harness import ConflictError, Key, Watch


def note(name, kind="ConfigMap", **data):
    field = "data" if kind == "ConfigMap" else "stringData"
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data}


def value(obj, field):
    return (obj or {}).get("data", {}).get(field)


class Planted:
    """Reconciles the ConfigMap `order`."""

    def __init__(self, client, mended=False):
        self.client = client
        self.mended = mended

    def watches(self):
        return [Watch("ConfigMap", lambda obj: [Key("ConfigMap", "default", "order")] * self.wakes_for(obj))]

    def wakes_for(self, obj):
        return obj["metadata"]["name"] == "order"

    def reconcile(self, key):
        order = self.client.find("ConfigMap", "order")
        return self.serve(order) if order and not value(order, "result") else None

    def answer(self, result):
        self.client.patch("ConfigMap", "order", {"data": {"result": result}})

    def ensure(self, client, obj):
        try:
            client.create(obj)
        except ConflictError:
            return False
        return True


class StaleCache(Planted):
    """Refuses an order for good because its cache does not have the licence yet."""

    def watches(self):
        return [*super().watches(), Watch("Secret", lambda _: [])]

    def serve(self, order):
        reader = self.client if self.mended else self.client.cache
        self.answer("accepted" if reader.find("Secret", "licence") else "refused")


class LostWakeUp(Planted):
    """Looks for the worker's receipt, and only afterwards starts to care about its arrival."""

    def __init__(self, client, mended=False):
        super().__init__(client, mended)
        self.worker = client.peer("worker1")
        self.listening = mended

    def watches(self):
        wake = Watch("ConfigMap", lambda _: [Key("ConfigMap", "default", "order")] * self.listening, client=self.worker)
        return [*super().watches(), wake]

    def serve(self, order):
        if self.worker.find("ConfigMap", "receipt"):
            self.answer("accepted")
        self.listening = True


class CrashBetweenWrites(Planted):
    """Marks an order as taken before it does the work, and remembers the rest only in memory."""

    def __init__(self, client, mended=False):
        super().__init__(client, mended)
        self.unfinished = mended

    def serve(self, order):
        if not value(order, "taken"):
            self.unfinished = True
            self.client.patch("ConfigMap", "order", {"data": {"taken": "yes"}})
        if self.unfinished:
            self.ensure(self.client.peer("worker1"), note("goods"))
        self.answer("accepted")


class LostResponse(Planted):
    """Takes an error from a create to mean that nothing was created."""

    def __init__(self, client, mended=False):
        super().__init__(client, mended)
        self.worker = client.peer("worker1")
        self.unsure = False

    def serve(self, order):
        if self.unsure and not self.mended:
            self.ensure(self.worker, note("goods-again"))
        elif not self.worker.find("ConfigMap", "goods"):
            self.unsure = True
            self.worker.create(note("goods"))
        self.unsure = False
        self.answer("accepted")


class MissedState(Planted):
    """Bills a task only if it saw the task running, although that state passes."""

    def __init__(self, client, mended=False):
        super().__init__(client, mended)
        self.worker = client.peer("worker1")
        self.saw_it_run = mended

    def watches(self):
        return [*super().watches(), Watch("ConfigMap", self.observe, client=self.worker)]

    def observe(self, task):
        self.saw_it_run |= value(task, "phase") == "running"
        return [Key("ConfigMap", "default", "order")]

    def serve(self, order):
        if value(self.worker.cache.find("ConfigMap", "task"), "phase") == "done":
            self.answer("accepted" if self.saw_it_run else "never ran")


class SettingsCopier(Planted):
    """One half of a race between clusters: it copies the settings to the worker."""

    def wakes_for(self, obj):
        return obj["metadata"]["name"] == "settings"

    def reconcile(self, key):
        if self.client.cache.find("ConfigMap", "settings"):
            self.ensure(self.client.peer("worker1"), note("settings"))


class OrderCopier(Planted):
    """The other half: it copies the order, and counts on the settings having got there first."""

    def serve(self, order):
        worker = self.client.peer("worker1")
        if self.mended and not worker.find("ConfigMap", "settings"):
            return 0.05
        self.ensure(worker, note("order"))
        return None


class Executor(Planted):
    """On the worker."""

    def serve(self, order):
        self.answer("accepted" if self.client.find("ConfigMap", "settings") else "no settings")
