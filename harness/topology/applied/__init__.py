"""Turning an entry of a cluster's `apply` into objects."""
