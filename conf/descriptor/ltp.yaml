# Local ternary patterns.
ltp:
  _target_: morphotex.descriptors.LTP
  points: 8
  radius: 1
  threshold: 5
  mapping: u2
  sampling: circular
  colour: false
  cells: 1
  space:
    threshold: choice(2, 5, 10)
