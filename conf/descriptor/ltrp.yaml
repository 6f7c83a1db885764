# Local tetra patterns.
ltrp:
  _target_: morphotex.descriptors.LTrP
  colour: false
