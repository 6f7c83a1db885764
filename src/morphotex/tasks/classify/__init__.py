"""Classification: a class for each image, region or table row."""
