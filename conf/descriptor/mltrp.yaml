# Modified local tetra patterns, with eight directions.
mltrp:
  _target_: morphotex.descriptors.MLTrP
  colour: false
