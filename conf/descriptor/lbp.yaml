# Local binary patterns.
lbp:
  _target_: morphotex.descriptors.LBP
  points: 8
  radius: 1
  mapping: u2
  sampling: circular
  colour: false
  cells: 1
  size: null
  space:
    radius: choice(1, 2, 3)
