# A bag of SIFT words on a grid; the vocabulary is learned in every fold.
dense_sift:
  _target_: morphotex.descriptors.SIFTWords
  words: 64
  keypoints: dense
  step: 8
  patch: 16
  most: 1000
  space:
    words: choice(32, 64, 128)
