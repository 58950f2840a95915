# A manager and two workers, each with room for ordinary jobs. docs/topologies.md lists every field.
version: 1
workers:
  - name: worker1
  - name: worker2
