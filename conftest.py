"""The `fleet` fixture comes from the installed plugin, so that the suites get it just as a user's tests do."""

# Inputs to the pytest runs that tests/ starts. Many of them fail on purpose.
collect_ignore = ["tests/cases"]
