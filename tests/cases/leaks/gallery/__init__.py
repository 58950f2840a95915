"""Reconcilers that leak. Each module has a factory `Leaky`, and its twin `Corrected`."""
