"""Give each sample one of some ordered grades."""
