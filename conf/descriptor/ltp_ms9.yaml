# Local ternary patterns at radii 1 to 9.
ltp_ms9:
  _target_: morphotex.descriptors.LTP
  points: auto
  radius: [1, 2, 3, 4, 5, 6, 7, 8, 9]
  threshold: 5
  mapping: riu2
  sampling: circular
  colour: false
  cells: 1
