"""Segmentation: a mask for each image, scored against a reference mask."""
