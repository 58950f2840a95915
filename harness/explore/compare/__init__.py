"""How the same tests end on two systems."""
