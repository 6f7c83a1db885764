# @package _global_
# Despeckle, SIFT words and naive Bayes, on images, regions or what a detector finds (Satukumati, Satla and Kogila, 2019).
defaults:
  - override /data: lesion_regions
  - override /preprocess: srad
  - override /descriptor: dense_sift
  - override /classifier: naive_bayes
