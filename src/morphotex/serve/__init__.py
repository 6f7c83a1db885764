"""A model over HTTP, with a page on which a person can drop images."""
