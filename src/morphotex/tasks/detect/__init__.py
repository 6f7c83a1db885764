"""Detection: a box round each object."""
