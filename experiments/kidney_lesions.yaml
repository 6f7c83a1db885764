# @package _global_
# Despeckle, then detect lesions with HOG against LBP (Satukumati, Satla and Kogila, 2019); kidney_sift classifies them.
defaults:
  - override /data: lesions
  - override /preprocess: srad
  - override /task: detect

overrides: ["detector=hog,lbp"]
