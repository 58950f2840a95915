"""Real control planes: their binaries, their processes, and the pool that keeps them pristine."""
