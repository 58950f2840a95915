"""Steps that the tests of particular kinds share."""

from harness import condition, dig

from ..support import KUEUE, check, wait_until_refused_by


def is_gated(pod):
    return {"name": f"{KUEUE}/admission"} in dig(pod, "spec.schedulingGates", [])


def submit_with_no_room(fleet, manifest):
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    return fleet.submit(manifest)


def give_room_on(fleet, job, chosen):
    """Every worker must have been offered the job as it is. The one that then admits it is the only one to keep it."""
    wait_until_refused_by(fleet, job, fleet.workers)
    assert [job.workload_on(each)["spec"] for each in fleet.workers] == [job.workload["spec"]] * len(fleet.workers)

    chosen.set_quota(cpu=100)

    assert job.wait_running() is chosen
    assert_admitted_on(fleet, job, chosen)
    fleet.eventually(lambda: not any(job.workload_on(each) for each in fleet.workers if each is not chosen))


def assert_admitted_on(fleet, job, worker):
    told = f'The workload was admitted on "{worker.name}"'
    fleet.eventually(lambda: (check(job.workload)["state"], check(job.workload)["message"]) == ("Ready", told))
    if fleet.kueue_version:  # The reference has no Events.
        wanted = ("MultiKueue", "Normal", told, job.workload["metadata"]["name"])
        fleet.eventually(lambda: wanted in map(_gist, fleet.manager.list("Event")), what="an Event about it")


def wait_until_succeeded_and_cleared(job):
    """Give the manager's job, and the message with which its Workload finished."""
    finished = job.wait_finished()
    job.wait_withdrawn()
    assert condition(job.workload, "Finished")["reason"] == "Succeeded"
    return finished, condition(job.workload, "Finished")["message"]


def _gist(event):
    return event.get("reason"), event.get("type"), event.get("message"), dig(event, "involvedObject.name")
