# Completed local binary patterns: sign, magnitude and brightness.
clbp:
  _target_: morphotex.descriptors.CLBP
  points: auto
  radius: [1, 2, 3]
  parts: CS_CM
  mapping: riu2
  sampling: circular
  colour: false
  cells: 1
