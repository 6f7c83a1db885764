# The rules of sputum cytology on descriptor=nuclei; `morphotex segment` applies them with no labels.
_target_: morphotex.learners.NucleusRules
max_area_variation: 0.35
max_circularity_sd: 0.1
min_solidity: 0.85
min_circularity: 0.6
max_axis_ratio: 2.0
max_nuclei: 2
space:
  max_area_variation: interval(0.1, 1.0)
  max_circularity_sd: interval(0.03, 0.3)
  min_solidity: interval(0.7, 0.98)
  min_circularity: interval(0.4, 0.9)
  max_axis_ratio: interval(1.2, 3.0)
