# k-means on the pixels' colours, which finds nuclei and cytoplasm.
_target_: morphotex.segmentation.KMeansSegmenter
k: 5
distance: euclidean
colour_space: lab
smoothing: 0.005
polarity: auto
dye: none
theta: null
max_side: null
naming: edges
darkness: 2.0
keep: auto
opening: 0.005
min_area: 0.00005
split: false
space:
  k: choice(3, 4, 5, 6, 8)
  distance: choice(euclidean, cityblock, cosine)
  smoothing: choice(0.002, 0.005, 0.012)
  colour_space: choice(lab, rgb, grey)
  darkness: choice(0.5, 1.0, 2.0, 4.0)
  keep: choice(auto, cell, central)
