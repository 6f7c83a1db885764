# Tiles of scikit-image's brick, grass and gravel photographs; embedded.
sample: textures
# The bands are stated, because the grass photograph repeats patches of itself, which would join them all.
group_pattern: '/(\w+_band\d)/'
infer_groups: false
