"""What the values of a mask mean, whether they come from a file or an array."""
