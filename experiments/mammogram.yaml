# @package _global_
# Shape features with GARM and rough sets, with and without outlier removal (after Thangavel and Mohideen, 2010).
defaults:
  - override /data: lesion_regions
  - override /segment: otsu
  - override /descriptor: shape

overrides:
  - classifier=garm,rough_set
  - clean=none,kmeans
  - descriptor.features=outline
  # Supplied masks are measured where there are any; elsewhere, the bright patch at the region's centre.
  - task.prefer_masks=true
  - segment.polarity=bright
  - segment.sigma=2.0
  - segment.keep=central
  # A normal scan has no lesion to measure.
  - data.omit=[normal]
