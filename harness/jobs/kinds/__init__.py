"""The built-in job kinds, with a module for each kind or family of kinds."""
