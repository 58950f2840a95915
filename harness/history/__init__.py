"""The record of one test, and the invariants that must hold over it."""
