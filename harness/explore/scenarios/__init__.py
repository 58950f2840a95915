"""`mkharness explore`: scenarios that nobody wrote, and tests for those that fail."""
