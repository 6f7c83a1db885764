# Local binary patterns that treat small differences as uncertain.
nrlbp:
  _target_: morphotex.descriptors.NRLBP
  points: auto
  radius: [1, 2, 3]
  threshold: 3
  sampling: circular
  colour: false
  cells: 1
