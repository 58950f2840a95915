"""Running controllers, which are Python reconcilers or programs, for one fleet."""
