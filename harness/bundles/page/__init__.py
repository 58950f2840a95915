"""A bundle as pages that open in a browser. Their templates, scripts and styles are in `assets/`."""
