# Tiles of scikit-image's brick, grass and gravel photographs; embedded.
sample: textures
