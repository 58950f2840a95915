"""Opening, judging and closing fleets."""
