"""A test's fleet: its topology, the system under test, and what the test itself calls."""
