"""Running a failed test again, under its faults or in its recorded order."""
