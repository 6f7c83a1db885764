# BRINT2_CS_CM at radii 1 to 9.
brint_ms9:
  _target_: morphotex.descriptors.BRINT
  points: [8, 24, 24, 24, 24, 24, 24, 24, 24]
  radius: [1, 2, 3, 4, 5, 6, 7, 8, 9]
  sampling: circular
  colour: false
  cells: 1
