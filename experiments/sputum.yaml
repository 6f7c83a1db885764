# @package _global_
# Every segmenter of sputum cytology side by side (Sarvaiya and Barot, 2014); `segment` applies the first.
defaults:
  - override /task: segment
  - override /descriptor: nuclei
  - override /classifier: nucleus_rules

overrides:
  - "segment=per_cell,otsu,dye,bayes,kmeans,fcm,mean_shift,hopfield"
  - "segment.kmeans.distance=euclidean,cityblock,cosine"
