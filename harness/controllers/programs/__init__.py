"""Running a controller that is a program of its own."""
