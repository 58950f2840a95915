"""What runs the jobs once they have been admitted."""
