"""Links: one loopback proxy endpoint and credential per client, cluster and test, with its faults."""
