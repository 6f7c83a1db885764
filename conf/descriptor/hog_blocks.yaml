# Histograms of oriented gradients in overlapping blocks of 2 x 2 cells.
hog_blocks:
  _target_: morphotex.descriptors.HOG
  size: 64
  cell: 8
  block: 2
  orientations: 9
  sigma: 0.0
  space:
    cell: choice(8, 16)
