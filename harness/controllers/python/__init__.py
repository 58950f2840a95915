"""Running a Python reconciler: its client, cache, work queue and webhooks."""
