"""Reading and validating the description of a fleet."""
