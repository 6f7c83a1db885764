"""Files to data sets: readers, image decoding, versions and the embedded samples."""
