# Reduce ultrasound speckle and keep edges.
srad:
  _target_: morphotex.filters.SRAD
  steps: 50
  rate: 0.5
  region: null
