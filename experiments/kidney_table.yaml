# @package _global_
# Naive Bayes on the UCI kidney table with each way of selecting attributes (Satukumati, Satla and Kogila, 2019).
defaults:
  - override /data: ckd
  - override /classifier: naive_bayes

overrides: ["select=none,kidney_eight,cfs,wrapper,oner"]
