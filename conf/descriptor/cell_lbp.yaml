# Local binary patterns in 4 x 4 cells of a 32-pixel window.
cell_lbp:
  _target_: morphotex.descriptors.LBP
  points: 8
  radius: 1
  mapping: u2
  sampling: square
  colour: false
  cells: 4
  size: 32
