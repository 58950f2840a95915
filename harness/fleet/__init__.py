"""What a test holds: the fleet, its clusters, its jobs and its faults."""
