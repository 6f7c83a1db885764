"""Bytes to values: images, masks, tables, annotations and archives. Nothing here knows of a data set."""
