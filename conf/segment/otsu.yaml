# One grey threshold, which finds one kind of object.
_target_: morphotex.segmentation.Otsu
polarity: auto
sigma: 0.0
keep: largest
min_pixels: 20
space:
  sigma: choice(0.0, 1.0, 2.0)
  keep: choice(largest, central, all)
