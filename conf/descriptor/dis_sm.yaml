# The sign and magnitude patterns that dominate each class, learned in every fold.
dis_sm:
  _target_: morphotex.descriptors.DisSM
  points: auto
  radius: [1, 2]
  coverage: 0.9
  colour: false
