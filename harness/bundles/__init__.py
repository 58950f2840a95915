"""Writing and reading the record of one fleet's run."""
