"""Real control planes: booting them, and the pool that rewinds them between tests."""
