"""Boxes on images: joined to a data set, and turned into the samples of a task."""
