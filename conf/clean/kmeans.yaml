# Remove training rows that k-means puts among another class; k is three per class unless set.
_target_: morphotex.learners.KMeansCleaner
k: null
max_share: 0.3
n_init: 10
space:
  k: [null, 2, 3, 4, 6, 9, 12, 18, 24]
