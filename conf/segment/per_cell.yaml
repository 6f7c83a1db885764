# Finds each cell of a cytology field on pale glass, then its nuclei by k-means on that cell alone.
_target_: morphotex.segmentation.PerCellKMeans
k: 5
distance: euclidean
neck: 0.8
space:
  k: choice(3, 4, 5, 6, 8)
  distance: choice(euclidean, cityblock, cosine)
  neck: choice(0.7, 0.8, 0.9)
