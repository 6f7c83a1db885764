# Equalise contrast locally.
clahe:
  _target_: morphotex.filters.CLAHE
  clip: 2.0
  tiles: 8
