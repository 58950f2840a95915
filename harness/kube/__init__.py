"""Talking to one Kubernetes API: objects, clients, list-and-watch, quantities, manifests."""
