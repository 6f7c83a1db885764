"""Clusterers, fast on many rows of few columns, such as the pixels of an image."""

from morphotex.learners.clustering.kmeans import KMeans

__all__ = ["KMeans"]
