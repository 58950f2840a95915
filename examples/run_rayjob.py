"""Run a RayJob to its end with no pytest: python examples/run_rayjob.py"""

from harness import jobs, open_fleet

with open_fleet() as fleet:
    job = fleet.submit(jobs.rayjob("train", workers={"small": 2}))
    worker = job.wait_running()
    job.succeed()
    status = job.wait_finished()["status"]["jobStatus"]

print(f"{job} ran on {worker.name}, under {fleet.system}: {status}")
