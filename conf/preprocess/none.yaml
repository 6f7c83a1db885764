# Use the images as they are.
