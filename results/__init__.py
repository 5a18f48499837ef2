"""Published run records and the scores that the papers report."""
