"""Detecting state that leaks between reconciler instances, or from one test into the next."""
