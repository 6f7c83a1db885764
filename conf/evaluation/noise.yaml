# Cross-validation that also scores each fold's model on noisy copies of its held-out images.
_target_: morphotex.study.noise.NoiseStudy
folds: 5
salt_pepper: [0.05, 0.1, 0.2, 0.3, 0.4]
gaussian: [0.02, 0.05, 0.1]
speckle: [0.05, 0.1, 0.2]
