"""`mkharness check`: trying a configuration with no test code."""
