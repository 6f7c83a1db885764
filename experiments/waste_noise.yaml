# @package _global_
# The waste paper's six descriptors behind each filter, trained on clean images and tested under salt and pepper.
defaults:
  - override /classifier: rvm
  - override /evaluation: noise

overrides:
  - >-
    preprocess=[grey,resize],
    [grey,resize,median],
    [grey,resize,adaptive_median],
    [grey,resize,switching_median],
    [grey,resize,switching_median,gaussian]
  - descriptor=brint_ms9,clbp_ms9,dis_sm,ltp_ms9,nrlbp_ms9,mltrp
  - evaluation.gaussian=[]
  - evaluation.speckle=[]
