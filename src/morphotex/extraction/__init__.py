"""Run the per-image stages over a data set, and cache what they give."""
