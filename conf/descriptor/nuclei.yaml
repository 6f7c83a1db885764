# How the nuclei in each mask vary in size and shape, for classifier=nucleus_rules.
nuclei:
  _target_: morphotex.descriptors.Nuclei
