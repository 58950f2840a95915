"""Driving a fleet from outside Python: steps, and the session, socket and command of `mkharness exec`."""
