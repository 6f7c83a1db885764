# @package _global_
# Every segmenter of sputum cytology side by side, by Dice and time (Sarvaiya and Barot, 2014).
defaults:
  - override /task: segment

overrides:
  - "segment=otsu,dye,bayes,kmeans,fcm,mean_shift,hopfield"
  - "segment.kmeans.distance=euclidean,cityblock,cosine"
