"""Give each sample a number."""
