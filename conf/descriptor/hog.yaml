# Histograms of oriented gradients: 144 values of a 64-pixel window.
hog:
  _target_: morphotex.descriptors.HOG
  size: 64
  cell: 16
  block: 4
  orientations: 9
  sigma: 1.0
