"""Finding, shrinking and replaying failures that come and go."""
