"""The built-in job kinds, one module for each operator."""
