"""The callables that waits take: telling when one has passed, and refusing one that could never fail."""
