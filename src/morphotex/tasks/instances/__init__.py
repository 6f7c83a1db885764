"""Instance segmentation: each object of an image, its class, and the counts."""
