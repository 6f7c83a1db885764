# Noise-resistant local binary patterns at radii 1 to 9.
nrlbp_ms9:
  _target_: morphotex.descriptors.NRLBP
  points: auto
  radius: [1, 2, 3, 4, 5, 6, 7, 8, 9]
  threshold: 3
  sampling: circular
  colour: false
  cells: 1
