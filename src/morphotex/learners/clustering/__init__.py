"""Clusterers, fast on many rows of few columns, such as the pixels of an image."""

from morphotex.learners.clustering.fuzzy import FuzzyCMeans
from morphotex.learners.clustering.hopfield import Hopfield
from morphotex.learners.clustering.kmeans import KMeans
from morphotex.learners.clustering.mean_shift import MeanShift

__all__ = ["FuzzyCMeans", "Hopfield", "KMeans", "MeanShift"]
