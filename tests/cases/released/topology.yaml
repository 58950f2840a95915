version: 1
manager: hub
workers:
  - {name: east, quota: {cpu: 4}}
namespace: team
queue: research
kinds: [Job]
worker_lost_timeout: 5
gc_interval: 30
dispatcher: incremental
incremental_step: 1
origin: lab
skip_invariants: [nothing_orphaned]
