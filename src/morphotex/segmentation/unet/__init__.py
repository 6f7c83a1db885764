"""A small U-Net that learns to outline each object, trained and run on a CPU."""
