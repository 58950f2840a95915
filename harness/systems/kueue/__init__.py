"""A real Kueue, from its binary and its manifests."""
