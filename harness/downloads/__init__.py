"""Fetching, verifying and caching the programs that a fleet runs."""
