# Local derivative patterns.
ldp:
  _target_: morphotex.descriptors.LDP
  colour: false
