# CLBP_CS at radii 1 to 9.
clbp_ms9:
  _target_: morphotex.descriptors.CLBP
  points: auto
  radius: [1, 2, 3, 4, 5, 6, 7, 8, 9]
  parts: CS
  mapping: riu2
  sampling: circular
  colour: false
  cells: 1
