# Find no object: describe the whole image, or the masks that came with it.
