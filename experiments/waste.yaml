# @package _global_
# Median filter, MLTrP and a relevance vector machine (Achuthan and Ayyallu Madangopal, 2016).
defaults:
  - override /preprocess: [grey, resize, switching_median, gaussian]
  - override /descriptor: mltrp
  - override /classifier: rvm
