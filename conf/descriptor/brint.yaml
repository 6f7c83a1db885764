# Rotation-invariant patterns that average their neighbours against noise.
brint:
  _target_: morphotex.descriptors.BRINT
  points: auto
  radius: [1, 2, 3]
  sampling: circular
  colour: false
  cells: 1
