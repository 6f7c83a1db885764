# A bag of SIFT words at keypoints; the vocabulary is learned in every fold.
sift:
  _target_: morphotex.descriptors.SIFTWords
  words: 64
  keypoints: sparse
  step: 8
  patch: 16
  most: 1000
  space:
    words: choice(32, 64, 128)
