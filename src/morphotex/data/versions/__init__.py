"""Data versions: their hashes, and the DVC project that keeps their files."""
